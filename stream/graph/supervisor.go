package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/scheduler"
)

// sourcePollInterval is how often a wait for the sources checks the offsets and the graph's status.
const sourcePollInterval = 10 * time.Millisecond

// sourceSupervisor runs the connector sources of one version, each on its own goroutine, and restarts them after errors.
type sourceSupervisor struct {
	env      *Env
	metadata *metadata
	task     *scheduler.Task

	// The step lock guards these. version is nil while no version runs.
	version    *Version
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	// permanentError is set by a source that has stopped permanently. The stepper then fails the graph.
	permanentError atomic.Pointer[error]

	mu sync.Mutex
	// lastErrors holds, for each node of version, why its source is being retried.
	lastErrors []error
}

// getError returns why sources are being retried, or nil.
func (s *sourceSupervisor) getError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.lastErrors...)
}

func (s *sourceSupervisor) setError(index int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastErrors[index] = err
}

func (s *sourceSupervisor) getPermanentError() error {
	if err := s.permanentError.Load(); err != nil {
		return *err
	}
	return nil
}

// switchVersion stops the sources of the previous version and starts those of v, which may be nil.
func (s *sourceSupervisor) switchVersion(v *Version) {
	if s.version == v {
		return
	}
	if s.version != nil {
		s.cancel()
		s.goroutines.Wait()
	}
	s.permanentError.Store(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.version, s.lastErrors = v, nil; v == nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel, s.lastErrors = cancel, make([]error, len(v.Nodes))
	for _, index := range v.findConnectorSources() {
		s.goroutines.Go(func() { s.runSource(ctx, v, index) })
	}
}

// runSource runs the source of the node at index until ctx is cancelled or the error is permanent.
func (s *sourceSupervisor) runSource(ctx context.Context, v *Version, index int) {
	md := s.metadata
	address, th := v.Nodes[index].Origin.Address, s.env.newThread(ctx, md.getName())
	var backoff retryBackoff
	for {
		err := th.Protect(func() error {
			source, committer, err := s.env.openSource(th, v, index)
			if err != nil {
				return err
			}
			committer.onHealthy = func() {
				if backoff.reset() {
					s.setError(index, nil)
					md.logWarning("resumed reading %s", address)
				}
			}
			return cmp.Or(source.Run(ctx, committer), errSourceEnded)
		})
		if ctx.Err() != nil {
			return
		}
		err = fmt.Errorf("reading %s: %w", address, err)
		s.setError(index, err)
		if _, ok := errors.AsType[*connector.PermanentError](err); ok {
			s.permanentError.Store(&err)
			s.task.Wake()
			return
		}
		if backoff.recordFailure(time.Now()) {
			md.logWarning("retrying after an error: %v", err)
		}
		select {
		case <-time.After(backoff.delay):
		case <-ctx.Done():
			return
		}
	}
}

var errSourceEnded = errors.New("the source's Run method returned before its context was cancelled")

// findConnectorSources returns the index of one node for each table that a connector fills.
func (d *Definition) findConnectorSources() (indexes []int) {
	for i, n := range d.Nodes {
		if n.Origin != nil && !slices.ContainsFunc(indexes, func(index int) bool { return d.Nodes[index].Name == n.Name }) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// openSource returns the unconnected source of the node at index, and the committer for its tables.
func (env *Env) openSource(th *interp.Thread, v *Version, index int) (connector.Source, *tableCommitter, error) {
	n := &v.Nodes[index]
	committer := &tableCommitter{env: env, rows: env.Tables.Get(n.Name), rejects: env.Tables.Get(n.Name + rejectsSuffix)}
	if committer.rows == nil || committer.rejects == nil {
		return nil, nil, fmt.Errorf("table %s or %[1]s%s does not exist", n.Name, rejectsSuffix)
	}
	options, err := decodeValue(th, v.Args[index])
	if err != nil {
		return nil, nil, err
	}
	source, err := env.newConnectorSource(n, options)
	return source, committer, err
}

// WaitForSources returns once the connector sources have committed all data
// that is available at the time of the call, or the graph is not running.
func (g *Graph) WaitForSources(ctx context.Context) error {
	info := g.Info()
	if info.Status != Running {
		return nil
	}
	for _, index := range info.Current.findConnectorSources() {
		source, committer, err := g.env.openSource(g.env.newThread(ctx, info.Name), info.Current, index)
		var endOffsets connector.Offsets
		if err == nil {
			endOffsets, err = source.FetchEndOffsets(ctx, committer.Offsets())
		}
		if err != nil {
			return fmt.Errorf("graph %s: reading %s: %w", info.Name, info.Current.Nodes[index].Origin.Address, err)
		}
		for !committer.hasCommitted(endOffsets) {
			if latest := g.Info(); latest.Status != Running {
				return latest.toError()
			} else if latest.Current != info.Current {
				return g.WaitForSources(ctx)
			}
			select {
			case <-time.After(sourcePollInterval):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}
