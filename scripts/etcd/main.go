// A current etcd server, for `scripts/setup etcd-3.6`. Its own module cannot be built by `go install`.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() {
	etcdmain.Main(os.Args)
}
