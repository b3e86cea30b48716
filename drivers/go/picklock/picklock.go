// Package picklock is the driver protocol. Copy this file beside your own driver.
package picklock

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"sync"
	"time"
)

// Config is what a client is told at its start.
type Config struct {
	Servers []string `json:"servers"`
	LeaseMs int64    `json:"lease_ms"`
}

// Lease is the lease or session timeout to ask for.
func (c Config) Lease() time.Duration { return time.Duration(c.LeaseMs) * time.Millisecond }

// Hold is a granted lock.
type Hold struct {
	Token   *int64       // the fencing token, if the lock has one
	Held    func() bool  // whether the application would still believe that it holds the lock
	Release func() error // called again after an error
}

// Acquire blocks until the lock is granted or ctx ends; with try, it does not wait for a holder.
// It returns nil, nil if the lock was refused, and an error if the outcome is unknown.
type Acquire func(ctx context.Context, lock string, try bool) (*Hold, error)

type claim struct {
	Worker int64  `json:"worker"`
	Lock   string `json:"lock"`
}

type request struct {
	ID        int64  `json:"id"`
	Op        string `json:"op"`
	Of        int64  `json:"of"`
	TimeoutMs *int64 `json:"timeout_ms"`
	claim
	Config
}

type reply struct {
	ID     int64    `json:"id"`
	Result string   `json:"result"`
	Token  *int64   `json:"token,omitempty"`
	Error  string   `json:"error,omitempty"`
	Can    []string `json:"can,omitempty"`
}

// Serve answers requests until the input ends. A driver can offer "timeout", "cancel" and "workers".
func Serve(connect func(Config) (Acquire, error), can ...string) {
	var acquire Acquire
	var holds, cancels sync.Map
	answer := func(ctx context.Context, r request, out *reply) (ok bool, err error) {
		hold, holding := holds.Load(r.claim)
		switch r.Op {
		case "init":
			acquire, err = connect(r.Config)
			out.Can = can
		case "acquire":
			if r.TimeoutMs != nil && *r.TimeoutMs > 0 {
				var stop context.CancelFunc
				ctx, stop = context.WithTimeout(ctx, time.Duration(*r.TimeoutMs)*time.Millisecond)
				defer stop()
			}
			granted, err := acquire(ctx, r.Lock, r.TimeoutMs != nil && *r.TimeoutMs == 0)
			if granted == nil {
				return false, err
			}
			holds.Store(r.claim, granted)
			out.Token = granted.Token
		case "held":
			return holding && hold.(*Hold).Held(), nil
		case "release":
			if holding {
				if err = hold.(*Hold).Release(); err == nil {
					holds.Delete(r.claim)
				}
			}
		case "cancel":
			if cancel, open := cancels.Load(r.Of); open {
				cancel.(context.CancelFunc)()
			}
		}
		return true, err
	}

	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var writing sync.Mutex
	for {
		var r request
		if err := input.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		ctx, cancel := context.WithCancel(context.Background())
		cancels.Store(r.ID, cancel)
		go func() {
			defer cancel()
			defer cancels.Delete(r.ID)
			out := reply{ID: r.ID, Result: "ok"}
			if ok, err := answer(ctx, r, &out); err != nil {
				out.Result, out.Error = "unknown", err.Error()
			} else if !ok {
				out.Result = "fail"
			}
			writing.Lock()
			defer writing.Unlock()
			if err := output.Encode(out); err != nil {
				log.Fatal(err)
			}
		}()
	}
}
