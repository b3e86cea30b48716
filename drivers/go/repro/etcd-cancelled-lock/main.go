// etcd's concurrency.Mutex: a Lock whose context ends during its first request leaves its key,
// which Unlock will not remove. It blocks everyone for as long as the session lives.
package main

import (
	"context"
	"fmt"
	"repro/internal/must"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

func main() {
	client := must.Get(clientv3.New(clientv3.Config{Endpoints: must.Server()}))
	victim := must.Get(concurrency.NewSession(client, concurrency.WithTTL(2)))
	rival := must.Get(concurrency.NewSession(client, concurrency.WithTTL(2)))
	lock := func(mutex *concurrency.Mutex, patience time.Duration) error {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return mutex.Lock(ctx)
	}

	// Some of these deadlines fall between the request and its reply.
	for patience := 50 * time.Microsecond; patience < 50*time.Millisecond; patience += patience / 10 {
		name := fmt.Sprint("/repro-", time.Now().UnixNano())
		mutex := concurrency.NewMutex(victim, name)
		locked, unlocked := lock(mutex, patience), mutex.Unlock(context.Background())
		time.Sleep(20 * time.Millisecond)
		if locked != nil && lock(concurrency.NewMutex(rival, name), 6*time.Second) != nil {
			fmt.Printf("Lock for %v: %v\nUnlock: %v\n", patience, locked, unlocked)
			fmt.Println("reproduced: nobody holds the lock, and the rival has waited three leases")
			return
		}
	}
	fmt.Println("not reproduced")
}
