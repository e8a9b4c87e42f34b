package partitions

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"sync"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/state"
)

// Host runs the partitions that other workers have assigned to this one. It is safe for concurrent use.
type Host struct {
	interpreter *interp.Host
	output      io.Writer

	mu         sync.Mutex
	partitions map[partitionKey]*hostedPartition
}

type partitionKey struct {
	owner string
	id    int64
}

type hostedPartition struct {
	// mu excludes an earlier request that is still running after its sender cancelled it.
	mu      sync.Mutex
	engine  *engine.Engine
	session *interp.Session
}

// NewHost returns a host with no partitions. Their functions run under interpreter and print to output.
func NewHost(interpreter *interp.Host, output io.Writer) *Host {
	return &Host{interpreter: interpreter, output: output, partitions: map[partitionKey]*hostedPartition{}}
}

// Len returns the number of hosted partitions.
func (h *Host) Len() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.partitions)
}

// DeleteByOwner deletes the partitions of each owner for which shouldDelete returns true.
func (h *Host) DeleteByOwner(shouldDelete func(owner string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.partitions, func(key partitionKey, _ *hostedPartition) bool { return shouldDelete(key.owner) })
}

// HandleRequest returns the response to a request that owner sent through its Transport.
func (h *Host) HandleRequest(ctx context.Context, owner string, request []byte) ([]byte, error) {
	d := value.NewDecoder(request)
	op, key := d.Int(), partitionKey{owner, d.Long()}
	h.mu.Lock()
	if op == opStart {
		h.partitions[key] = &hostedPartition{session: h.interpreter.NewSession(h.output)}
	}
	partition := h.partitions[key]
	if op == opClose {
		delete(h.partitions, key)
	}
	h.mu.Unlock()
	if partition == nil || op == opClose {
		return nil, errors.New("the worker no longer hosts the partition")
	}
	partition.mu.Lock()
	defer partition.mu.Unlock()
	th := partition.session.NewThread(ctx)
	th.Graph = emptyScope{}
	var response value.Encoder
	err := th.Protect(func() error { return partition.executeOp(th, op, d, &response) })
	return response.Bytes(), errors.Join(err, response.Err())
}

// emptyScope is the scope of a remote partition: a graph with shared variables keeps its partitions local.
type emptyScope struct{}

func (emptyScope) Shared(string) (value.Value, bool) { return value.Value{}, false }

func (p *hostedPartition) executeOp(th *interp.Thread, op int, d *value.Decoder, response *value.Encoder) (err error) {
	var rows *value.Table
	var origins []int32
	switch op {
	case opStart:
		spec, entries := decodeEngine(d)
		if err = d.Err(); err == nil {
			th.Session.Catalog = graph.CatalogOf(spec.GraphName)
			p.engine, err = spec.RestoreEngine(th, entries)
		}
	case opProcess:
		input := decodeInput(d)
		if err = d.Err(); err == nil {
			th.SetClock(input.Clock)
			th.Seed(input.Seed)
			rows, origins, err = input.ApplyTo(th, p.engine)
		}
	}
	if err != nil {
		return err
	}
	encodeTime(response, graph.DeadlineOf(p.engine))
	switch op {
	case opProcess:
		encodeRows(response, rows)
		value.EncodeSlice(response, origins)
	case opSave:
		var entries []state.Entry
		entries, err = p.engine.Save(th)
		state.WriteEntries(response, entries)
	case opStats:
		err = p.engine.MeasureStateIfCheap(th)
		stats, marshalErr := json.Marshal(p.engine.Stats())
		response.Fail(marshalErr)
		value.EncodeSlice(response, stats)
	}
	return errors.Join(err, th.Interrupted())
}
