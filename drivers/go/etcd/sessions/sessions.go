// Package sessions is what the two etcd drivers share: one session, replaced when it has ended.
package sessions

import (
	"context"
	"picklock"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

// Source serves one worker, since a session stands for one owner.
type Source struct {
	Client  *clientv3.Client
	lease   time.Duration
	current *concurrency.Session
}

// Connect also opens the first session.
func Connect(config picklock.Config) (*Source, error) {
	client, err := clientv3.New(clientv3.Config{Endpoints: config.Servers, DialTimeout: 5 * time.Second})
	if err != nil {
		return nil, err
	}
	source := &Source{Client: client, lease: config.Lease()}
	_, err = source.Live()
	return source, err
}

// Live returns a session that is not known to have ended.
func (s *Source) Live() (session *concurrency.Session, err error) {
	if s.current == nil || !IsAlive(s.current) {
		s.current, err = concurrency.NewSession(s.Client, concurrency.WithTTL(int(s.lease.Seconds())))
	}
	return s.current, err
}

// Hold lasts until the session is done. Its token is the revision at which the lock was granted.
func (s *Source) Hold(session *concurrency.Session, revision int64, unlock func(context.Context) error) *picklock.Hold {
	return &picklock.Hold{
		Token: &revision,
		Held:  func() bool { return IsAlive(session) },
		Release: func() error {
			ctx, cancel := context.WithTimeout(context.Background(), s.lease)
			defer cancel()
			return unlock(ctx)
		},
	}
}

// IsAlive is false once the client has stopped renewing the lease.
func IsAlive(session *concurrency.Session) bool {
	select {
	case <-session.Done():
		return false
	default:
		return true
	}
}
