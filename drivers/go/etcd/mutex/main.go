// The driver for the Mutex of etcd's concurrency package.
package main

import (
	"context"
	"errors"
	"picklock"
	"picklock/etcd/sessions"

	"go.etcd.io/etcd/client/v3/concurrency"
)

func main() {
	picklock.Serve(connect, "timeout", "cancel")
}

func connect(config picklock.Config) (picklock.Acquire, error) {
	source, err := sessions.Connect(config)
	return func(ctx context.Context, name string, try bool) (*picklock.Hold, error) {
		session, err := source.Live()
		if err != nil {
			return nil, err
		}
		mutex := concurrency.NewMutex(session, "/"+name)
		lock := mutex.Lock
		if try {
			lock = mutex.TryLock
		}
		if err := lock(ctx); errors.Is(err, concurrency.ErrLocked) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return source.Hold(session, mutex.Header().Revision, mutex.Unlock), nil
	}, err
}
