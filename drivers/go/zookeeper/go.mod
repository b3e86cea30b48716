module picklock/zookeeper

go 1.19

require (
	github.com/go-zookeeper/zk v1.0.4
	picklock v0.0.0
)

replace picklock => ../picklock
