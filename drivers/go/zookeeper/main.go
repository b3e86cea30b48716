// The driver for go-zookeeper's Lock.
package main

import (
	"context"
	"errors"
	"picklock"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
)

func main() {
	picklock.Serve(connect, "workers")
}

func connect(config picklock.Config) (picklock.Acquire, error) {
	// The lock cannot tell of a loss, so a holder gives up as soon as its connection does.
	var losses atomic.Int64
	conn, _, err := zk.Connect(config.Servers, config.Lease(), zk.WithEventCallback(func(event zk.Event) {
		if event.State == zk.StateDisconnected || event.State == zk.StateExpired {
			losses.Add(1)
		}
	}))
	return func(_ context.Context, name string, _ bool) (*picklock.Hold, error) {
		lock := zk.NewLock(conn, "/"+name, zk.WorldACL(zk.PermAll))
		if err := lock.Lock(); err != nil {
			return nil, err
		}
		before := losses.Load()
		return &picklock.Hold{
			Held: func() bool { return losses.Load() == before && conn.State() == zk.StateHasSession },
			Release: func() error {
				if err := lock.Unlock(); !errors.Is(err, zk.ErrNoNode) {
					return err
				}
				return nil
			},
		}, nil
	}, err
}
