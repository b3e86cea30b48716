// etcd's Lock API: a waiter whose lease is gone is granted the lock. Reported as etcd-io/etcd#11456.
package main

import (
	"context"
	"fmt"
	"repro/internal/must"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
)

func main() {
	ctx, name := context.Background(), fmt.Sprint("/repro-", time.Now().UnixNano())
	client := must.Get(clientv3.New(clientv3.Config{Endpoints: must.Server()}))
	api := v3lockpb.NewLockClient(client.ActiveConnection())
	lock := func(lease clientv3.LeaseID) (*v3lockpb.LockResponse, error) {
		return api.Lock(ctx, &v3lockpb.LockRequest{Name: []byte(name), Lease: int64(lease)})
	}
	keys := func() int64 { return must.Get(client.Get(ctx, name, clientv3.WithPrefix())).Count }

	held := must.Get(lock(must.Get(client.Grant(ctx, 60)).ID))
	waiter := must.Get(client.Grant(ctx, 60)).ID
	go func() {
		for keys() < 2 {
			time.Sleep(10 * time.Millisecond)
		}
		must.Get(client.Revoke(ctx, waiter))
		must.Get(api.Unlock(ctx, &v3lockpb.UnlockRequest{Key: held.Key}))
	}()
	if _, err := lock(waiter); err != nil {
		fmt.Println("not reproduced: the waiter's Lock returned", err)
		return
	}
	fmt.Printf("reproduced: the waiter was granted the lock, which has %d keys\n", keys())
}
