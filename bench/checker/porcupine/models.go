package main

import (
	"hash/maphash"

	"github.com/anishathalye/porcupine"
)

type function uint8

const (
	read function = iota
	write
	cas
	appendTo
	acquire
	release
	txn
)

// An op is decoded once, so that a step only compares numbers. Small ints need no boxing in Go.
type op struct {
	f       function
	unknown bool
	failed  bool
	key     int
	a, b    int
	text    string
	steps   []op
}

// model wraps a step. An operation of unknown outcome returns at the end of the history, and does
// nothing where it cannot happen, as in Porcupine's own etcd model.
func model[S comparable](initial S, hash func(S) uint64, step func(S, *op) (bool, S)) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return initial },
		Hash: func(state any) uint64 { return hash(state.(S)) },
		Step: func(state, input, _ any) (bool, any) {
			o := input.(*op)
			if ok, next := step(state.(S), o); !ok {
				return o.unknown, state
			} else if o.f != read {
				return true, next
			}
			return true, state
		},
	}
}

func mix(n int) uint64 { return uint64(n) * 0x9e3779b97f4a7c15 }

func mixPair(pair [2]int) uint64 { return mix(pair[0]<<32 | pair[1]) }

func register(value int, o *op) (bool, int) {
	switch o.f {
	case read:
		return value == o.a, value
	case write:
		return true, o.a
	}
	return value == o.a, o.b
}

// twoRegisters is as much of a multi-register as the corpus needs.
func twoRegisters(values [2]int, o *op) (bool, [2]int) {
	for _, step := range o.steps {
		if step.f == write {
			values[step.key] = step.a
		} else if !o.unknown && values[step.key] != step.a {
			return false, values
		}
	}
	return true, values
}

func kv(value string, o *op) (bool, string) {
	switch o.f {
	case read:
		return value == o.text, value
	case write:
		return true, o.text
	}
	return true, value + o.text
}

// mutex holds its owner, or 0. Knossos's has the same owner throughout.
func mutex(owner int, o *op) (bool, int) {
	if o.f == acquire {
		return owner == 0, o.a
	}
	return owner == o.a, 0
}

// semaphore holds the owners of two permits, the larger first.
func semaphore(owners [2]int, o *op) (bool, [2]int) {
	if o.f == acquire {
		return owners[1] == 0, [2]int{max(owners[0], o.a), min(owners[0], o.a)}
	}
	if owners[0] == o.a {
		return true, [2]int{owners[1], 0}
	}
	return owners[1] == o.a, [2]int{owners[0], 0}
}

func modelNamed(name string) porcupine.Model {
	switch name {
	case "register", "cas-register":
		return model(0, mix, register)
	case "multi-register":
		return model([2]int{}, mixPair, twoRegisters)
	case "mutex", "owner-aware-mutex":
		return model(0, mix, mutex)
	case "semaphore":
		return model([2]int{}, mixPair, semaphore)
	case "kv":
		seed := maphash.MakeSeed()
		m := model("", func(value string) uint64 { return maphash.String(seed, value) }, kv)
		m.PartitionEvent = byKey
		return m
	}
	panic("no model " + name)
}

func byKey(events []porcupine.Event) (keys [][]porcupine.Event) {
	for _, event := range events {
		key := event.Value.(*op).key
		for len(keys) <= key {
			keys = append(keys, nil)
		}
		keys[key] = append(keys[key], event)
	}
	return keys
}
