//go:build dosh_minimal

package core

import (
	"errors"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/graph"
)

func joinCluster(stream.ClusterOptions, string, graph.Env) (stream.Coordinator, error) {
	return nil, errors.New("the cluster is excluded by the build tag dosh_minimal")
}

var builtinConnectors []connector.Connector
