package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/graph"
)

var errDropped = errors.New("has been dropped")

// graphRegistry holds the replicated graphs: the running ones that this worker owns, and read-only views of the others.
type graphRegistry struct {
	log     *clusterLog
	leases  *leaseClient
	members *membership
	env     *graph.Env
	// storage is env.Storage, which has no fence.
	storage replicatedStorage

	// claimLock serializes this process's claims of graph leases.
	claimLock contextMutex
	closing   atomic.Bool
	stalls    atomic.Pointer[map[string]string]
	aborts    sync.WaitGroup

	// mu guards the rest. The replica holds it while it changes a graph's storage, so a graph is read in a consistent state.
	mu          sync.Mutex
	graphs      map[string]*graphEntry // by id
	ownedLeases map[string]*ownedLease // by graph name
}

// graphEntry is a replicated graph. If another worker owns it, lease is nil, and graph is a cached view or nil.
type graphEntry struct {
	graph *graph.Graph
	lease *ownedLease
}

// ownedLease is a lease that this worker holds, with the Env whose writes it fences.
type ownedLease struct{ env graph.Env }

func (e *graphEntry) invalidateView() {
	if e.lease == nil {
		e.graph = nil
	}
}

// recordKeyChange is called for each catalog key that is written or deleted. It requires mu.
func (r *graphRegistry) recordKeyChange(key string, deleted bool) {
	switch id, isMetaKey := graph.IDOf(key); {
	case isMetaKey && deleted:
		delete(r.graphs, id)
		r.env.ReleaseRows(id)
	case r.graphs[id] != nil:
		r.graphs[id].invalidateView()
	case isMetaKey:
		r.graphs[id] = &graphEntry{}
	}
}

// recordJournalAppend is called for each journal record. It requires mu.
func (r *graphRegistry) recordJournalAppend(journalName string, record []byte) {
	if e := r.graphs[graph.IDOfJournal(journalName)]; e != nil && graph.ChangesStatus(record) {
		e.invalidateView()
	}
}

// revokeLease aborts the graph that ran here under a lease that has been claimed again. It requires mu.
func (r *graphRegistry) revokeLease(name string) {
	revoked := r.ownedLeases[name]
	delete(r.ownedLeases, name)
	for _, e := range r.graphs {
		if revoked != nil && e.lease == revoked {
			r.aborts.Go(e.graph.Abort)
			*e = graphEntry{}
		}
	}
}

// abortOwned returns once no graph runs on this worker.
func (r *graphRegistry) abortOwned() {
	r.aborts.Wait()
	for _, g := range r.listOwned() {
		g.Abort()
	}
}

func (r *graphRegistry) ListGraphs() (graphs []*graph.Graph) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, e := range r.graphs {
		if g := r.loadGraph(id, e); g != nil {
			graphs = append(graphs, g)
		}
	}
	return graphs
}

// loadGraph returns nil for a graph that cannot be read. It requires mu.
func (r *graphRegistry) loadGraph(id string, e *graphEntry) *graph.Graph {
	if e.graph == nil && r.log.Context().Err() == nil {
		var err error
		if e.graph, err = graph.Observe(r.env, id); err != nil {
			r.env.Host.Logger.Warn(err.Error())
		}
	}
	return e.graph
}

// findLocked returns zero values if no graph has that name. It requires mu.
func (r *graphRegistry) findLocked(name string) (id string, e graphEntry) {
	for id, e := range r.graphs {
		if g := r.loadGraph(id, e); g != nil && g.Name() == name {
			return id, *e
		}
	}
	return "", graphEntry{}
}

func (r *graphRegistry) findEntry(name string) graphEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, e := r.findLocked(name)
	return e
}

func (r *graphRegistry) FindGraph(name string) *graph.Graph { return r.findEntry(name).graph }

func (r *graphRegistry) listOwned() (graphs []*graph.Graph) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.graphs {
		if e.lease != nil {
			graphs = append(graphs, e.graph)
		}
	}
	return graphs
}

func (r *graphRegistry) InspectEngine(ctx context.Context, name, label string, read func(*engine.Engine) error) (err error) {
	r.mu.Lock()
	id, e := r.findLocked(name)
	if e.graph == nil {
		err = fmt.Errorf("graph %s %w", name, errDropped)
	} else if e.lease == nil {
		e.graph, err = graph.Observe(r.env, id)
	}
	r.mu.Unlock()
	if err != nil {
		return err
	}
	return e.graph.Inspect(ctx, label, read)
}

// refreshStalls collects the reason for each stalled graph of this worker, for the next heartbeat.
func (r *graphRegistry) refreshStalls() map[string]string {
	stalls := map[string]string{}
	for _, g := range r.listOwned() {
		if info := g.Info(); info.Status == graph.Stalled {
			stalls[info.Name] = info.Reason
		}
	}
	r.stalls.Store(&stalls)
	return stalls
}

// getStalls returns the last result of refreshStalls, without blocking.
func (r *graphRegistry) getStalls() map[string]string {
	if stalls := r.stalls.Load(); stalls != nil {
		return *stalls
	}
	return nil
}
