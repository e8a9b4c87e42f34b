package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/dosh-db/dosh/stream/cluster/internal/partitions"
	"github.com/dosh-db/dosh/stream/graph"
)

// statsTimeout is short because the caller falls back to local statistics.
const statsTimeout = time.Second

// peers adapts an rpcClient to graph.Cluster, and to the transport of remote partitions.
type peers struct {
	client  *rpcClient
	entropy func() uint64
}

func (p peers) NewPartitionRunner() graph.PartitionRunner { return partitions.NewRunner(p, p.entropy) }

func (p peers) Owner(name string) (workerName, stallReason string) {
	l := p.client.leases.get(name)
	return l.HolderName, p.client.members.getStallReason(l.HolderID, name)
}

func (p peers) Stats(name string) (graph.Stats, error) {
	ctx, cancel := context.WithTimeout(p.client.log.Context(), statsTimeout)
	defer cancel()
	response, err := p.client.callOwner(ctx, requestStats, name)
	return response.Stats, err
}

// Workers rotates the list to start at this worker, so that different owners assign their partitions to different workers.
func (p peers) Workers() []string {
	var before []string
	after := []string{""}
	for _, m := range p.client.members.listLive() {
		if m.ID < p.client.conn.ID {
			before = append(before, m.ID)
		} else if m.ID > p.client.conn.ID {
			after = append(after, m.ID)
		}
	}
	return slices.Concat(after, before)
}

func (p peers) Call(ctx context.Context, workerID string, request []byte) ([]byte, error) {
	return p.client.callWorker(ctx, workerID, requestPartition, request)
}

func (p peers) Notify(workerID string, request []byte) {
	p.client.conn.Notify(workerID, append([]byte{requestPartition}, request...))
}
