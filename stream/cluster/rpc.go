package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/cluster/internal/partitions"
	"github.com/dosh-db/dosh/stream/graph"
)

// The first byte of a request. The rest is a graph's name, or a request for the partitions.Host.
const (
	requestPartition = iota + 1
	requestDrain
	requestCheckpoint
	requestStats
)

// The last byte of a response.
const (
	statusOK = iota
	statusFailed
	statusNotOwner
)

var errNotOwner = errors.New("the graph does not run on that worker")

// ownerResponse is the response of a graph's owner.
type ownerResponse struct {
	Checkpoint int               `json:"Checkpoint"`
	Stats      graph.Stats       `json:"Stats"`
	Stalls     map[string]string `json:"Stalls"`
}

// rpcServer serves the requests of other workers. It has no state of its own.
type rpcServer struct {
	log           *clusterLog
	graphs        *graphRegistry
	partitionHost *partitions.Host
}

func (s rpcServer) serveRequest(ctx context.Context, callerID string, request []byte) []byte {
	payload, err := []byte(nil), errors.New("the request is empty")
	if len(request) > 0 && request[0] == requestPartition {
		payload, err = s.partitionHost.HandleRequest(ctx, callerID, request[1:])
	} else if len(request) > 0 {
		var response ownerResponse
		if err = s.log.Sync(ctx); err == nil {
			response, err = s.graphs.serveOwnerRequest(ctx, request[0], string(request[1:]))
		}
		payload = marshalJSON(response)
	}
	switch {
	case err == nil:
		return append(payload, statusOK)
	case errors.Is(err, errNotOwner) || ctx.Err() != nil || s.log.Context().Err() != nil:
		return []byte{statusNotOwner}
	default:
		return append([]byte(err.Error()), statusFailed)
	}
}

func (r *graphRegistry) serveOwnerRequest(ctx context.Context, kind byte, name string) (response ownerResponse, err error) {
	e := r.findEntry(name)
	if e.lease == nil || r.closing.Load() {
		return response, errNotOwner
	}
	switch kind {
	case requestStats:
		return ownerResponse{Stats: e.graph.Stats()}, nil
	case requestCheckpoint:
		response.Checkpoint, err = e.graph.Checkpoint(ctx)
	default:
		err = e.graph.Drain(ctx)
	}
	// A graph that loses its lease is aborted before it finishes. The lease ends here before any write is fenced.
	if !r.leases.table.isCurrent(e.lease.env.Fence) || r.closing.Load() || r.log.Context().Err() != nil {
		return response, errNotOwner
	}
	response.Stalls = r.refreshStalls()
	return response, err
}

// rpcClient sends requests to other workers, and routes those about a graph to its owner. It has no state of its own.
type rpcClient struct {
	conn    *jetstream.Conn
	log     *clusterLog
	leases  *leaseTable
	members *membership
	graphs  *graphRegistry
}

func (c *rpcClient) DrainGraph(ctx context.Context, name string) error {
	if _, err := c.callOwner(ctx, requestDrain, name); err != nil && !errors.Is(err, errDropped) {
		return err
	}
	return c.log.Sync(ctx)
}

func (c *rpcClient) CheckpointGraph(ctx context.Context, name string) (int, error) {
	response, err := c.callOwner(ctx, requestCheckpoint, name)
	if err != nil {
		return 0, err
	}
	return response.Checkpoint, c.log.Sync(ctx)
}

func (c *rpcClient) callWorker(ctx context.Context, workerID string, kind byte, payload []byte) ([]byte, error) {
	response, err := c.conn.Call(ctx, workerID, append([]byte{kind}, payload...))
	switch last := len(response) - 1; {
	case err != nil:
		return nil, err
	case last < 0 || response[last] == statusNotOwner:
		return nil, errNotOwner
	case response[last] == statusFailed:
		return nil, errors.New(string(response[:last]))
	default:
		return response[:last], nil
	}
}

// callOwner sends a request to a graph's owner, and retries across changes of owner.
func (c *rpcClient) callOwner(ctx context.Context, kind byte, name string) (response ownerResponse, err error) {
	for {
		if g := c.graphs.FindGraph(name); g == nil || g.Info().Status == graph.Destroyed {
			return response, fmt.Errorf("graph %s %w", name, errDropped)
		}
		if current := c.leases.get(name); current.HolderID == c.conn.ID {
			response, err = c.graphs.serveOwnerRequest(ctx, kind, name)
		} else {
			response, err = c.callLeaseHolder(ctx, current, kind, name)
		}
		if !errors.Is(err, errNotOwner) && !errors.Is(err, jetstream.ErrNoResponse) {
			return response, err
		}
		if err := c.log.waitBeforeRetry(ctx); err != nil {
			return response, err
		}
	}
}

// callLeaseHolder stops waiting when the lease ends.
func (c *rpcClient) callLeaseHolder(ctx context.Context, l lease, kind byte, name string) (response ownerResponse, err error) {
	leaseDone := c.leases.getDoneChannel(l.Epoch)
	if leaseDone == nil {
		return response, errNotOwner
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-leaseDone:
			cancel(errNotOwner)
		case <-ctx.Done():
		}
	}()
	payload, err := c.callWorker(ctx, l.HolderID, kind, []byte(name))
	if err == nil {
		err = json.Unmarshal(payload, &response)
		c.members.setStalls(l.HolderID, response.Stalls)
	}
	return response, err
}
