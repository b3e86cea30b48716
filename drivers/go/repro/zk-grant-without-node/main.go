// go-zookeeper: if the session ends between the create and the getChildren of a Lock, the client
// lists the queue in a new session, does not notice that its own node is gone, and reports success.
package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"repro/internal/must"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const create = 1

var (
	creating       atomic.Bool
	created, awake = make(chan struct{}), make(chan struct{})
)

// stallAfterCreate is a client that stalls just as the reply to its create has arrived.
type stallAfterCreate struct {
	net.Conn
	reply []byte
}

func (c *stallAfterCreate) Write(request []byte) (int, error) {
	if binary.BigEndian.Uint32(request[8:]) == create {
		creating.Store(true)
	}
	return c.Conn.Write(request)
}

func (c *stallAfterCreate) Read(into []byte) (int, error) {
	if len(c.reply) > 0 {
		length := copy(into, c.reply)
		c.reply = c.reply[length:]
		return length, nil
	}
	length, err := io.ReadFull(c.Conn, into)
	if err == nil && creating.CompareAndSwap(true, false) {
		// That was the reply's length.
		c.reply = make([]byte, binary.BigEndian.Uint32(into))
		must.Get(io.ReadFull(c.Conn, c.reply))
		c.Close()
		close(created)
		<-awake
	}
	return length, err
}

func main() {
	path, acl := fmt.Sprint("/repro-", time.Now().UnixNano()), zk.WorldACL(zk.PermAll)
	rival, _, err := zk.Connect(must.Server(), 4*time.Second)
	must.Do(err)
	must.Get(rival.Create(path, nil, 0, acl))
	// As with an ensemble of three: a client that runs out of servers fails its queued requests.
	victim, _, err := zk.Connect(slices.Repeat(must.Server(), 3), 4*time.Second, zk.WithDialer(
		func(network, address string, timeout time.Duration) (net.Conn, error) {
			conn, err := net.DialTimeout(network, address, timeout)
			return &stallAfterCreate{Conn: conn}, err
		}))
	must.Do(err)

	go func() {
		<-created
		must.Do(zk.NewLock(rival, path, acl).Lock())
		fmt.Println("the victim's session has ended, and the rival holds the lock")
		close(awake)
	}()
	if err := zk.NewLock(victim, path, acl).Lock(); err != nil {
		fmt.Println("not reproduced: the victim's Lock returned", err)
		return
	}
	nodes, _, err := rival.Children(path)
	must.Do(err)
	fmt.Printf("reproduced: both hold the lock, with %d node in the queue; the victim's state is %v\n", len(nodes), victim.State())
}
