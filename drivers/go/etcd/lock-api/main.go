// The driver for the Lock API of the etcd server. The client only keeps the lease alive.
package main

import (
	"context"
	"picklock"
	"picklock/etcd/sessions"

	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
)

func main() {
	picklock.Serve(connect)
}

func connect(config picklock.Config) (picklock.Acquire, error) {
	source, err := sessions.Connect(config)
	return func(ctx context.Context, name string, _ bool) (*picklock.Hold, error) {
		session, err := source.Live()
		if err != nil {
			return nil, err
		}
		api := v3lockpb.NewLockClient(source.Client.ActiveConnection())
		granted, err := api.Lock(ctx, &v3lockpb.LockRequest{Name: []byte("/" + name), Lease: int64(session.Lease())})
		if err != nil {
			// The server may have queued us, and only the end of the lease is sure to undo that.
			session.Orphan()
			return nil, err
		}
		return source.Hold(session, granted.Header.Revision, func(ctx context.Context) error {
			_, err := api.Unlock(ctx, &v3lockpb.UnlockRequest{Key: granted.Key})
			return err
		}), nil
	}, err
}
