package graph

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/state"
)

// PartitionRunner runs partitions of one graph's parallel nodes in other processes. Calls are serialized.
type PartitionRunner interface {
	// ListWorkers returns the workers to which partitions are assigned round-robin, with ""
	// for this process. It returns nil if the assignment must not change yet.
	ListWorkers() []string
	// StartPartition copies the engine local to worker. It returns nil if worker takes no partitions yet.
	StartPartition(th *interp.Thread, worker string, spec EngineSpec, local *engine.Engine) (RemotePartition, error)
	// RecordLoss reports that a partition failed or did not respond.
	RecordLoss()
}

// RemotePartition is an engine in another process. While it is open, the local copy is stale.
type RemotePartition interface {
	Worker() string
	// Deadline is DeadlineOf the engine, as of the latest response.
	Deadline() time.Time
	// ProcessInput is PartitionInput.ApplyTo on the engine.
	ProcessInput(ctx context.Context, input PartitionInput) (rows *value.Table, origins []int32, err error)
	FetchState(ctx context.Context) ([]state.Entry, error)
	FetchStats(ctx context.Context) (engine.Stats, error)
	Close()
}

// EngineSpec is all that is needed to construct a node's engine.
type EngineSpec struct {
	GraphName string
	// Args is the node's entry in Version.Args.
	Args   []byte
	Inputs []value.Schema
	// Output has no types if only real rows can determine them.
	Output value.Schema
}

// RestoreEngine constructs the engine and loads entries into it.
func (s EngineSpec) RestoreEngine(th *interp.Thread, entries []state.Entry) (*engine.Engine, error) {
	args, err := decodeArgs(th, s.Args)
	if err != nil {
		return nil, err
	}
	e, err := newEngine(th, args, s.Inputs, s.Output)
	if err == nil {
		_, err = e.Restore(th, entries)
	}
	return e, err
}

// PartitionInput is one unit of work for a partition: Rows for an input Port, or a timer tick if Rows is nil.
type PartitionInput struct {
	Port  int
	Rows  *value.Table
	Clock time.Time
	Seed  uint64
}

// ApplyTo returns the output of e and, if known, the input row that caused each
// output row. The caller has set the clock and seed of th.
func (in PartitionInput) ApplyTo(th *interp.Thread, e *engine.Engine) (rows *value.Table, origins []int32, err error) {
	if in.Rows == nil {
		rows, err = e.Tick(th)
		return rows, nil, err
	}
	if rows, err = e.Process(th, in.Port, in.Rows); err != nil || rows == nil {
		return nil, nil, err
	}
	return rows, e.Origins(), nil
}

// DeadlineOf returns when e needs a timer tick, or the zero time.
func DeadlineOf(e *engine.Engine) time.Time {
	if deadline, ok := e.Deadline(); ok {
		return deadline
	}
	return time.Time{}
}

// errPartitionLost aborts a step in which a remote partition failed or did not respond.
// The step is retried locally, where a script error recurs with its full details.
var errPartitionLost = errors.New("a partition on another worker was lost")

// wrapPartitionError hides err from errors.Is, since the step is retried whatever the cause.
func wrapPartitionError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", errPartitionLost, err.Error())
}

// findRemote returns nil for a local partition.
func (n *node) findRemote(partition int) RemotePartition {
	if n.remotes == nil {
		return nil
	}
	return n.remotes[partition]
}

// getDeadline returns when a partition needs a timer tick, or the zero time.
func (n *node) getDeadline(partition int) time.Time {
	if remote := n.findRemote(partition); remote != nil {
		return remote.Deadline()
	}
	return DeadlineOf(n.engines[partition])
}

func (n *node) newEngineSpec(partition int) EngineSpec {
	inputs := n.engines[partition].Inputs()
	return EngineSpec{Args: n.version.Args[n.index], Inputs: inputs, Output: n.getDeclaredOutput(inputs)}
}

// fetchRemote updates the local copy of a remote partition. With makeLocal it also closes the remote one.
func (n *node) fetchRemote(th *interp.Thread, partition int, makeLocal bool) error {
	remote := n.findRemote(partition)
	if remote == nil {
		return nil
	}
	entries, err := remote.FetchState(th.Context())
	if err != nil {
		return wrapPartitionError(err)
	}
	e, err := n.newEngineSpec(partition).RestoreEngine(th, entries)
	if err != nil {
		return wrapPartitionError(err)
	}
	if n.engines[partition] = e; makeLocal {
		remote.Close()
		n.remotes[partition] = nil
	}
	return nil
}

// getPartitionStats falls back on the stale local counts if a remote partition does not respond within statsTimeout.
func (n *node) getPartitionStats(ctx context.Context, partition int) engine.Stats {
	if remote := n.findRemote(partition); remote != nil {
		ctx, cancel := context.WithTimeout(ctx, statsTimeout)
		defer cancel()
		if stats, err := remote.FetchStats(ctx); err == nil {
			return stats
		}
	}
	return n.engines[partition].Stats()
}

// assignPartitions distributes the partitions over the workers of runner, which may be nil. Partition 0
// stays local, since its thread also runs the nodes that are not parallel.
func (ex *executor) assignPartitions(runner PartitionRunner) error {
	if runner == nil || len(ex.threads) == 1 || len(ex.version.Shared) > 0 {
		return nil
	}
	workers, th := runner.ListWorkers(), ex.mainThread()
	if workers == nil {
		return nil
	}
	for _, n := range ex.nodes {
		for partition := 1; partition < len(n.engines); partition++ {
			worker := workers[partition%len(workers)]
			if remote := n.findRemote(partition); remote != nil && remote.Worker() == worker {
				continue
			}
			if err := n.fetchRemote(th, partition, true); err != nil {
				return err
			}
			// alignPartitions reaches only local engines, so an engine moves after its first rows.
			if worker == "" || n.engines[partition].NeedsAlignment() {
				continue
			}
			spec := n.newEngineSpec(partition)
			spec.GraphName = ex.metadata.getName()
			remote, err := runner.StartPartition(th, worker, spec, n.engines[partition])
			if err != nil && th.Context().Err() == nil {
				ex.metadata.logWarning("partition %d of %s stays on this worker: %v", partition, n.label, err)
			} else if remote != nil {
				if n.remotes == nil {
					n.remotes = make([]RemotePartition, len(n.engines))
				}
				n.remotes[partition] = remote
			}
		}
	}
	return nil
}

// runPartition applies input to a partition, whether local or remote.
func (ex *executor) runPartition(n *node, partition int, input PartitionInput) (rows *value.Table, origins []int32, err error) {
	input.Clock, input.Seed = ex.clock, ex.seed+ex.partitionRounds<<16+uint64(partition)
	if remote := n.findRemote(partition); remote != nil {
		rows, origins, err = remote.ProcessInput(ex.mainThread().Context(), input)
		return rows, origins, wrapPartitionError(err)
	}
	// A remote partition cannot continue the thread's random sequence, so any partition that could be remote is reseeded.
	if partition > 0 && ex.env.Cluster != nil {
		ex.threads[partition].Seed(input.Seed)
	}
	return input.ApplyTo(ex.threads[partition], n.engines[partition])
}

// fetchRemotes is node.fetchRemote for every remote partition.
func (ex *executor) fetchRemotes(makeLocal bool) error {
	for _, n := range ex.nodes {
		for partition := range n.remotes {
			if err := n.fetchRemote(ex.mainThread(), partition, makeLocal); err != nil {
				return err
			}
		}
	}
	return nil
}
