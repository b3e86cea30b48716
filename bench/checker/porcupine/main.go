// Checks a Jepsen history with Porcupine. The flags and exit statuses are those of picklock check.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

type numbering map[string]int

func (n numbering) of(text string) int {
	if text == "null" {
		text = "nil"
	}
	number, known := n[text]
	if !known {
		number = len(n)
		n[text] = number
	}
	return number
}

type decoder struct {
	model        string
	keys, values numbering
}

func (d decoder) decode(e entry, o *op) {
	s := scanner{text: e.value}
	switch e.f {
	case "read":
		o.f, o.a = read, d.values.of(e.value)
	case "write":
		o.f, o.a = write, d.values.of(e.value)
	case "cas":
		o.f, o.a, o.b = cas, d.values.of(s.form()), d.values.of(s.form())
	case "get":
		o.f, o.key, o.text = read, d.keys.of(e.key), e.value
	case "put":
		o.f, o.key, o.text = write, d.keys.of(e.key), e.value
	case "append":
		o.f, o.key, o.text = appendTo, d.keys.of(e.key), e.value
	case "acquire", "release":
		o.f, o.a = acquire, 1
		if e.f == "release" {
			o.f = release
		}
		if d.model != "mutex" {
			o.a = d.values.of(e.value)
		}
	case "txn":
		for o.f, o.steps = txn, nil; s.more(); {
			parts := scanner{text: s.form()}
			f, key, step := parts.form(), parts.form(), op{}
			d.decode(entry{f: f, value: parts.form()}, &step)
			step.key = d.keys.of(key)
			o.steps = append(o.steps, step)
		}
	default:
		log.Panicf("no function %q", e.f)
	}
}

// events leaves out what cannot matter: operations that failed, and reads with no answer.
func (d decoder) events(file []byte) []porcupine.Event {
	events := make([]porcupine.Event, 0, len(file)/40)
	open := map[string]int{}
	eachEntry(file, func(e entry) {
		if e.process == "nemesis" {
			return
		}
		if e.kind == "invoke" {
			o := &op{unknown: true}
			d.decode(e, o)
			open[e.process] = len(events)
			events = append(events, porcupine.Event{Kind: porcupine.CallEvent, Value: o, Id: len(events)})
			return
		}
		id := open[e.process]
		o := events[id].Value.(*op)
		o.failed = e.kind == "fail"
		if e.kind == "ok" {
			if o.unknown = false; o.f == read || o.f == txn {
				d.decode(e, o)
			}
			events = append(events, porcupine.Event{Kind: porcupine.ReturnEvent, Value: o, Id: id})
		}
	})
	events = slices.DeleteFunc(events, func(event porcupine.Event) bool {
		o := event.Value.(*op)
		return o.failed || o.unknown && o.f == read
	})
	for _, event := range events {
		if event.Value.(*op).unknown {
			event.Kind = porcupine.ReturnEvent
			events = append(events, event)
		}
	}
	return events
}

func giveUpAbove(bytes uint64) {
	used := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for range time.Tick(50 * time.Millisecond) {
		if metrics.Read(used); used[0].Value.Uint64() > bytes {
			os.Exit(3)
		}
	}
}

func main() {
	name := flag.String("model", "", "the model's name")
	initial := flag.String("initial", "nil", "a register's first value")
	timeout := flag.Duration("timeout", 0, "give up after this long")
	memory := flag.Uint64("memory", 4<<30, "give up above this many bytes")
	flag.Parse()
	file, err := os.ReadFile(flag.Arg(0))
	if err != nil {
		log.Panic(err)
	}
	go giveUpAbove(*memory)
	events := decoder{*name, numbering{}, numbering{*initial: 0}}.events(file)
	result := porcupine.CheckEventsTimeout(modelNamed(*name), events, *timeout)
	fmt.Println(result)
	os.Exit(map[porcupine.CheckResult]int{porcupine.Illegal: 1, porcupine.Unknown: 3}[result])
}
