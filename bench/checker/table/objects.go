package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
)

// A store is a register with unique values, a cas-register with five values as in Jepsen's tests,
// or strings under several keys with the mix of Porcupine's own kv histories.
type store struct {
	model  string
	random *rand.Rand
	keys   map[string]*cell
	writes int
}

type cell struct {
	value string
	// A value that was read at some moment, and one that has certainly been replaced since.
	seen, stale string
	seenAt      int
}

func newStore(w workload, random *rand.Rand) object {
	keys := map[string]*cell{"": {value: "nil"}}
	if w.model == "kv" {
		clear(keys)
		for key := range w.keys {
			keys[strconv.Itoa(key)] = &cell{}
		}
	}
	return &store{model: w.model, random: random, keys: keys}
}

func (s *store) next(client int) *operation {
	o, die := &operation{f: "read", input: "nil"}, s.random.IntN(60)
	s.writes++
	switch {
	case s.model == "kv":
		o.f, o.key = "get", strconv.Itoa(s.random.IntN(len(s.keys)))
		if die < 33 {
			o.f, o.input = "append", fmt.Sprintf(`"x %d %d y"`, client, s.writes)
		}
		if die < 3 {
			o.f = "put"
		}
	case s.model == "register" && die < 30:
		o.f, o.input = "write", strconv.Itoa(s.writes)
	case s.model == "cas-register" && die < 20:
		o.f, o.input = "write", strconv.Itoa(s.random.IntN(5))
	case s.model == "cas-register" && die < 40:
		o.f, o.input = "cas", fmt.Sprintf("[%d %d]", s.random.IntN(5), s.random.IntN(5))
	}
	o.output = o.input
	return o
}

func (s *store) apply(_ int, o *operation) bool {
	c := s.keys[o.key]
	switch o.f {
	case "read":
		o.output = c.value
	case "get":
		o.output = `"` + c.value + `"`
	case "write":
		c.value = o.input
	case "put":
		c.value = o.input[1 : len(o.input)-1]
	case "append":
		c.value += o.input[1 : len(o.input)-1]
	case "cas":
		if o.failed = c.value != o.input[1:2]; !o.failed {
			c.value = o.input[3:4]
		}
	}
	return true
}

func (s *store) completed(_ int, o *operation, now int) {
	switch c := s.keys[o.key]; {
	case o.unknown:
	case o.input == "nil" && c.seen == "":
		c.seen, c.seenAt = o.output, now
	case o.input != "nil" && c.seen != "" && o.invoked >= c.seenAt:
		c.seen, c.stale = "", c.seen
	}
}

// sabotage makes a read stale. Among five values that could be explained, so there it sees a sixth.
func (s *store) sabotage(o *operation, _ *history) bool {
	lie := s.keys[o.key].stale
	if s.model == "cas-register" {
		lie = "5"
	}
	if o.input == "nil" && lie != "" {
		o.output, o.lying = lie, true
	}
	return o.lying
}

// A lock makes acquires wait. A client releases after any acquire that may have been granted, and
// repeats a release of unknown outcome.
type lock struct {
	model           string
	permits         int
	holders         []int
	mayHold         []bool
	unknownReleases int
}

func newLock(w workload) object {
	l := &lock{model: w.model, permits: 1, mayHold: make([]bool, w.clients)}
	if w.model == "semaphore" {
		l.permits = 2
	}
	return l
}

func (l *lock) request(f string, client int) *operation {
	value := fmt.Sprintf(`{:client "n%d"}`, client)
	if l.model == "mutex" {
		value = "nil"
	}
	return &operation{f: f, input: value, output: value}
}

func (l *lock) next(client int) *operation {
	if l.mayHold[client] {
		return l.request("release", client)
	}
	return l.request("acquire", client)
}

func (l *lock) apply(client int, o *operation) bool {
	if o.f == "release" {
		o.failed = !slices.Contains(l.holders, client)
		l.holders = slices.DeleteFunc(l.holders, func(holder int) bool { return holder == client })
	} else if len(l.holders) == l.permits {
		return false
	} else {
		l.holders = append(l.holders, client)
	}
	return true
}

func (l *lock) completed(client int, o *operation, _ int) {
	l.mayHold[client] = o.f == "acquire" || o.unknown
	if o.f == "release" && o.unknown {
		l.unknownReleases++
	}
}

// sabotage grants the lock to one newcomer too many. Without owners it takes more of them, since
// any release that is open or unknown could have made room.
func (l *lock) sabotage(_ *operation, h *history) bool {
	newcomers := l.permits + 1
	if l.model == "mutex" {
		newcomers += l.unknownReleases + len(l.mayHold)
	}
	for newcomer := 1_000_000; newcomer < 1_000_000+newcomers; newcomer++ {
		o := l.request("acquire", newcomer)
		h.add(newcomer, "invoke", o, o.input)
		h.add(newcomer, "ok", o, o.output)
	}
	return true
}
