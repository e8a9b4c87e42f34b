package partitions

import (
	"context"
	"encoding/json"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/state"
)

const (
	// backoffAfterLoss is longer than a dead worker still counts as live.
	backoffAfterLoss = 3 * time.Second
	// backoffAfterRejection is how long a worker that could not start a partition gets no other.
	backoffAfterRejection = 30 * time.Second
)

// Transport connects a Runner to the Hosts of the other workers.
type Transport interface {
	// Workers returns the IDs of the live workers in assignment order. The first is "", for this one.
	Workers() []string
	// Call sends request to a worker's Host and returns the response.
	Call(ctx context.Context, worker string, request []byte) ([]byte, error)
	// Notify is Call without waiting for the response.
	Notify(worker string, request []byte)
}

// Runner is the graph.PartitionRunner of one graph, whose step lock guards it.
type Runner struct {
	transport Transport
	newID     func() uint64
	// hasLoss is set from RecordLoss until ListWorkers starts the backoff, so that the replay does not shorten it.
	hasLoss bool
	// No partition is assigned before backoffEnd, nor to a worker before its time in workerBackoffEnds.
	backoffEnd        time.Time
	workerBackoffEnds map[string]time.Time
}

// NewRunner returns a runner that takes the ids of its partitions from newID.
func NewRunner(transport Transport, newID func() uint64) *Runner {
	return &Runner{transport: transport, newID: newID, workerBackoffEnds: map[string]time.Time{}}
}

// ListWorkers implements graph.PartitionRunner.
func (r *Runner) ListWorkers() []string {
	now := time.Now()
	if r.hasLoss {
		r.hasLoss, r.backoffEnd = false, now.Add(backoffAfterLoss)
	}
	if now.Before(r.backoffEnd) {
		return nil
	}
	return r.transport.Workers()
}

// RecordLoss implements graph.PartitionRunner.
func (r *Runner) RecordLoss() { r.hasLoss = true }

// StartPartition implements graph.PartitionRunner.
func (r *Runner) StartPartition(th *interp.Thread, worker string, spec graph.EngineSpec, local *engine.Engine) (graph.RemotePartition, error) {
	now := time.Now()
	if now.Before(r.workerBackoffEnds[worker]) {
		return nil, nil
	}
	partition, err := r.sendEngine(th, worker, spec, local)
	if err != nil && th.Context().Err() == nil {
		r.workerBackoffEnds[worker] = now.Add(backoffAfterRejection)
	}
	return partition, err
}

func (r *Runner) sendEngine(th *interp.Thread, worker string, spec graph.EngineSpec, local *engine.Engine) (graph.RemotePartition, error) {
	entries, err := local.Save(th)
	if err != nil {
		return nil, err
	}
	p := &remotePartition{transport: r.transport, worker: worker, id: r.newID()}
	request := p.newRequest(opStart)
	encodeEngine(request, spec, entries)
	if _, err := p.sendRequest(th.Context(), request); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// remotePartition is the client of one hostedPartition.
type remotePartition struct {
	transport Transport
	worker    string
	id        uint64
	deadline  time.Time
}

func (p *remotePartition) newRequest(op int) *value.Encoder {
	var e value.Encoder
	e.Int(op)
	e.Long(int64(p.id))
	return &e
}

// sendRequest updates the deadline, and returns a decoder for the rest of the response.
func (p *remotePartition) sendRequest(ctx context.Context, request *value.Encoder) (*value.Decoder, error) {
	if err := request.Err(); err != nil {
		return nil, err
	}
	response, err := p.transport.Call(ctx, p.worker, request.Bytes())
	if err != nil {
		return nil, err
	}
	d := value.NewDecoder(response)
	p.deadline = decodeTime(d)
	return d, d.Err()
}

func (p *remotePartition) Worker() string { return p.worker }

func (p *remotePartition) Deadline() time.Time { return p.deadline }

func (p *remotePartition) ProcessInput(ctx context.Context, input graph.PartitionInput) (*value.Table, []int32, error) {
	request := p.newRequest(opProcess)
	encodeInput(request, input)
	d, err := p.sendRequest(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	rows, origins := decodeRows(d), value.DecodeSlice[int32](d)
	return rows, origins, d.Err()
}

func (p *remotePartition) FetchState(ctx context.Context) ([]state.Entry, error) {
	d, err := p.sendRequest(ctx, p.newRequest(opSave))
	if err != nil {
		return nil, err
	}
	entries := state.ReadEntries(d)
	return entries, d.Err()
}

func (p *remotePartition) FetchStats(ctx context.Context) (stats engine.Stats, err error) {
	d, err := p.sendRequest(ctx, p.newRequest(opStats))
	if err == nil {
		err = json.Unmarshal(value.DecodeSlice[byte](d), &stats)
	}
	return stats, err
}

func (p *remotePartition) Close() { p.transport.Notify(p.worker, p.newRequest(opClose).Bytes()) }
