// Package dosh embeds the dosh runtime: DolphinDB-style scripts and durable
// stream graphs in one Go import. Everything here is safe for concurrent use,
// and runtimes share nothing.
package dosh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/connector"
)

// ErrClosed is the cause when a runtime is used after Close, or interrupted by it.
var ErrClosed = core.ErrClosed

// ErrOutOfMemory is the cause when a script's allocation would exceed Options.MemoryLimit.
var ErrOutOfMemory = interp.ErrOutOfMemory

// ErrHandlerFailed is the cause when Close reports rows that a subscription's handler failed on.
var ErrHandlerFailed = classic.ErrHandlerFailed

// Options configures a Runtime. It needs either Dir or Memory.
type Options struct {
	// Dir is the data directory. It is created when the first durable object is.
	Dir string
	// Memory stores nothing on disk.
	Memory bool
	// Cluster, if it has a URL, makes the runtime a worker that shares the
	// high-availability tables and graphs of that NATS cluster. It needs a Dir.
	Cluster Cluster
	// ModuleDirs are searched, in order, for `use`.
	ModuleDirs []string
	// ScriptEncoding, such as "gbk", is the encoding of the files that EvalFile, `use`, `run` and
	// #include read, unless they have a byte order mark. The default is UTF-8.
	ScriptEncoding string
	// Functions are Go functions that scripts can call. They are options because a graph that calls one resumes during Open.
	Functions []Function
	// Connectors let graphs read and write external systems, in addition to Kafka. Their schemes must be distinct.
	Connectors []connector.Connector

	// Output receives what the runtime's own session and the graphs print, and
	// Log the warnings. Either may be nil; graphs print to Log without Output.
	Output, Log io.Writer

	// DenyFiles rejects all file access by scripts, except for the data directory and the modules. DenyNetwork rejects
	// all their network connections.
	DenyFiles, DenyNetwork bool
	// FileRoot confines the files of scripts to one directory.
	FileRoot string
	// MemoryLimit is the size in bytes of the process's Go heap beyond which a script fails or a graph pauses. The
	// default is derived from the machine, the cgroup and the rlimits.
	MemoryLimit int64

	// Seed, if not zero, makes random numbers and ids repeatable.
	Seed uint64
	// StartTime, if not zero, is the initial time of a manual clock, which only AdvanceClock moves.
	StartTime time.Time
}

// Cluster identifies the cluster to join. Credentials come from its URL or the environment, and are never stored.
type Cluster struct {
	// URL is a comma-separated list of NATS servers. If it is empty there is no cluster.
	URL string
	// Name identifies this worker in metadata. The default is the host name.
	Name string
	// ImageBytes is the growth of the cluster log that triggers a new cluster snapshot. The default is 256 MiB.
	ImageBytes uint64
	// Restore recreates the cluster from this worker's replica if JetStream has lost data that the replica
	// has. It fails if that would discard writes in JetStream, and has no effect if nothing was lost.
	Restore bool
}

// Runtime runs scripts and the graphs of one data directory. It has a Session of its own.
type Runtime struct {
	*Session
}

// Open returns a runtime, and resumes the graphs that were running in its data directory.
func Open(options Options) (*Runtime, error) {
	coreOptions, err := options.toCore()
	if err != nil {
		return nil, err
	}
	runtime, err := core.Open(coreOptions)
	if err != nil {
		return nil, err
	}
	return &Runtime{&Session{runtime, runtime.Session}}, nil
}

func (o Options) toCore() (converted core.Options, err error) {
	if o.Dir == "" && !o.Memory {
		return converted, errors.New("set Options.Dir to a data directory, or Options.Memory to store nothing")
	}
	if o.MemoryLimit < 0 {
		return converted, fmt.Errorf("Options.MemoryLimit must not be negative, got %d", o.MemoryLimit)
	}
	converted = core.Options{
		Config:  interp.Config{Logger: logging.New(o.Log), ModuleDirs: o.ModuleDirs, Seed: o.Seed},
		Sandbox: interp.Sandbox{DenyFiles: o.DenyFiles, DenyNetwork: o.DenyNetwork, FileRoot: o.FileRoot, MemoryLimit: o.MemoryLimit},
		Options: stream.Options{Dir: o.Dir, Memory: o.Memory, Output: o.Output, Connectors: o.Connectors, Cluster: stream.ClusterOptions(o.Cluster)},
	}
	if converted.ScriptEncoding, err = interp.LookupScriptEncoding(o.ScriptEncoding); err != nil {
		return converted, fmt.Errorf("Options.ScriptEncoding: %w", err)
	}
	if !o.StartTime.IsZero() {
		converted.Clock = clock.NewManual(o.StartTime)
	}
	for _, f := range o.Functions {
		if f.Name == "" || f.Call == nil {
			return converted, fmt.Errorf("function %q needs a Name and a Call", f.Name)
		}
		converted.Functions = append(converted.Functions, f.toBuiltin())
	}
	return converted, nil
}

// AdvanceClock moves the clock of a runtime that was opened with StartTime. All
// earlier appends are processed first, and each timer on the way fires at its own time.
func (r *Runtime) AdvanceClock(ctx context.Context, d time.Duration) error {
	return r.runtime.AdvanceClock(ctx, d)
}

// Settle returns once all earlier appends have been processed, along with the
// appends that graphs, function sinks and subscription handlers derive from them.
func (r *Runtime) Settle(ctx context.Context) error { return r.runtime.WaitIdle(ctx) }

// CancelJobs interrupts every job and rejects new ones, so that Close does not wait for them.
func (r *Runtime) CancelJobs() { r.runtime.CancelJobs() }

// Close interrupts the calls in progress, waits for the jobs, lets the graphs
// finish their input, checkpoints them and releases the data directory. It reports each
// graph that failed while the runtime was open, and the rows that a subscription's
// handler failed on. No goroutine of the runtime outlives it, so it must not be
// called from a Function or a subscriber.
func (r *Runtime) Close() error { return r.runtime.Close() }

// Shutdown is Close, except that it stops waiting when ctx is cancelled. Jobs are then
// cancelled. The graphs lose nothing: they resume when the data directory is next opened.
func (r *Runtime) Shutdown(ctx context.Context) error { return r.runtime.Shutdown(ctx) }
