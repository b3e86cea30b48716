// go-zookeeper: a Lock that loses its connection at getChildren leaves its node, and Unlock
// cannot remove it. Reported as samuel/go-zookeeper#229.
package main

import (
	"encoding/binary"
	"fmt"
	"net"
	"repro/internal/must"
	"time"

	"github.com/go-zookeeper/zk"
)

const getChildren2 = 12

type cutAtGetChildren struct{ net.Conn }

func (c cutAtGetChildren) Write(request []byte) (int, error) {
	if binary.BigEndian.Uint32(request[8:]) == getChildren2 {
		c.Close()
	}
	return c.Conn.Write(request)
}

func main() {
	path, acl := fmt.Sprint("/repro-", time.Now().UnixNano()), zk.WorldACL(zk.PermAll)
	victim, _, err := zk.Connect(must.Server(), 4*time.Second, zk.WithDialer(
		func(network, address string, timeout time.Duration) (net.Conn, error) {
			conn, err := net.DialTimeout(network, address, timeout)
			return cutAtGetChildren{conn}, err
		}))
	must.Do(err)
	rival, _, err := zk.Connect(must.Server(), 4*time.Second)
	must.Do(err)

	lock := zk.NewLock(victim, path, acl)
	fmt.Println("Lock:", lock.Lock())
	fmt.Println("Unlock:", lock.Unlock())

	granted := make(chan error)
	go func() { granted <- zk.NewLock(rival, path, acl).Lock() }()
	select {
	case err := <-granted:
		fmt.Println("not reproduced: the rival's Lock returned", err)
	case <-time.After(12 * time.Second):
		fmt.Println("reproduced: nobody holds the lock, and the rival has waited three session timeouts")
	}
}
