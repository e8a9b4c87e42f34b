//go:build !dosh_minimal

package core

import (
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/cluster"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/connector/kafka"
)

// joinCluster is the only reference that links the cluster and NATS into a program.
var joinCluster stream.JoinFunc = cluster.Join

// builtinConnectors are registered in every runtime.
var builtinConnectors = []connector.Connector{kafka.Connector{}}
