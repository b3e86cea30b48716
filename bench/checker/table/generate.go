package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
)

type workload struct {
	model                       string
	operations, clients, unsure int // unsure is the percentage of unknown outcomes
	valid                       bool
	keys                        int
}

type operation struct {
	f, key, input, output string
	invoked               int
	applied, failed       bool
	unknown, lying        bool
}

// An object is the correct system that the clients talk to.
type object interface {
	// next is what the client asks for.
	next(client int) *operation
	// apply lets it take effect, or returns false if it has to wait.
	apply(client int, o *operation) bool
	// completed is told of each reply.
	completed(client int, o *operation, now int)
	// sabotage makes the history certain to fail, if it can with or before this operation.
	sabotage(o *operation, h *history) bool
}

type history struct {
	bytes.Buffer
	entries int
}

func (h *history) add(process int, kind string, o *operation, value string) {
	fmt.Fprintf(h, "{:process %d, :type :%s, :f :%s, ", process, kind, o.f)
	if o.key != "" {
		fmt.Fprintf(h, ":key %s, ", strconv.Quote(o.key))
	}
	fmt.Fprintf(h, ":value %s}\n", value)
	h.entries++
}

// generate moves a random client on, again and again: it invokes, takes effect, or completes.
// Half of the operations with unknown outcomes take effect. Any sabotage comes nine tenths in.
func generate(w workload, seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, uint64(w.operations+w.clients+w.unsure)))
	system := newStore(w, random)
	if w.isLock() {
		system = newLock(w)
	}
	var h history
	open, crashes := make([]*operation, w.clients), make([]int, w.clients)
	for invoked, sabotaged := 0, w.valid; invoked < w.operations || !sabotaged; {
		client := random.IntN(w.clients)
		process, o := client+crashes[client]*w.clients, open[client]
		switch {
		case o == nil:
			o = system.next(client)
			if invoked++; !sabotaged && invoked > w.operations*9/10 {
				sabotaged = system.sabotage(o, &h)
			}
			o.invoked, o.unknown = h.entries, random.IntN(100) < w.unsure && !o.lying
			o.applied = o.unknown && random.IntN(2) == 0
			open[client] = o
			h.add(process, "invoke", o, o.input)
			if o.lying { // so that the history cannot end before the lie is told
				h.add(process, "ok", o, o.output)
				open[client] = nil
			}
		case !o.applied:
			o.applied = system.apply(client, o)
		default:
			if open[client] = nil; o.unknown {
				h.add(process, "info", o, o.input)
				crashes[client]++
			} else if o.failed {
				h.add(process, "fail", o, o.input)
			} else {
				h.add(process, "ok", o, o.output)
			}
			system.completed(client, o, h.entries)
		}
	}
	return h.Bytes()
}

func (w workload) isLock() bool {
	return w.model != "kv" && w.model != "register" && w.model != "cas-register"
}
