package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

func (r *graphRegistry) AcquireGraph(ctx context.Context, name string) (*graph.Graph, *graph.Env, error) {
	if err := r.claimLock.lock(ctx); err != nil {
		return nil, nil, err
	}
	defer r.claimLock.unlock()
	for {
		r.mu.Lock()
		_, e := r.findLocked(name)
		owned := r.ownedLeases[name]
		r.mu.Unlock()
		if owned != nil && (e.graph == nil || e.lease == owned) {
			return e.graph, &owned.env, nil
		}
		if err := r.claimGraph(ctx, name, r.leases.table.get(name).Epoch); err != nil {
			return nil, nil, err
		}
	}
}

// claimGraph claims a lease, and resumes its graph here unless another claim comes first. It requires claimLock.
func (r *graphRegistry) claimGraph(ctx context.Context, name string, expectedEpoch uint64) error {
	epoch, err := r.leases.claimLease(ctx, name, expectedEpoch)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || !r.leases.table.isCurrent(epoch) {
		return err
	}
	owned := &ownedLease{*r.env}
	owned.env.Fence, owned.env.Storage = epoch, r.storage.withFence(epoch)
	if id, _ := r.findLocked(name); id != "" {
		g, err := graph.Adopt(&owned.env, id)
		if err != nil {
			return err
		}
		r.graphs[id] = &graphEntry{g, owned}
	}
	r.ownedLeases[name] = owned
	return nil
}

func (r *graphRegistry) RegisterGraph(g *graph.Graph, env *graph.Env) {
	r.mu.Lock()
	defer r.mu.Unlock()
	info := g.Info()
	if owned := r.ownedLeases[info.Name]; owned != nil && &owned.env == env {
		r.graphs[info.ID] = &graphEntry{g, owned}
	} else {
		r.aborts.Go(g.Abort)
	}
}

// takeOverOrphans claims this worker's share of the graphs that have no live owner.
func (r *graphRegistry) takeOverOrphans() {
	for _, g := range r.ListGraphs() {
		if info := g.Info(); info.Status != graph.Destroyed && !r.closing.Load() {
			r.takeOverIfOrphaned(info.Name)
		}
	}
}

func (r *graphRegistry) takeOverIfOrphaned(name string) {
	ctx, selfID := r.log.Context(), r.members.selfID
	if r.claimLock.lock(ctx) != nil {
		return
	}
	defer r.claimLock.unlock()
	r.mu.Lock()
	current, isOwned := r.leases.table.get(name), r.ownedLeases[name] != nil
	r.mu.Unlock()
	// A claim by this worker may have taken effect after its caller was cancelled.
	isUnusedClaim := current.HolderID == selfID && !isOwned
	if !isUnusedClaim && (current.HolderID == selfID || !r.members.isDead(current.HolderID) || selectFailoverWorker(name, r.members.listLive()) != selfID) {
		return
	}
	if err := r.claimGraph(ctx, name, current.Epoch); err != nil && ctx.Err() == nil {
		r.env.Host.Logger.Warn("taking over graph " + name + " failed and will be retried: " + err.Error())
	} else if err == nil && !isUnusedClaim && r.leases.OwnerID(name) == selfID {
		r.env.Host.Logger.Warn("graph " + name + " was taken over from " + current.HolderName)
	}
}

// selectFailoverWorker uses rendezvous hashing, so workers that see the same members agree, and graphs spread evenly.
func selectFailoverWorker(graphName string, live []stream.Member) string {
	if len(live) == 0 {
		return ""
	}
	computeRank := func(m stream.Member) string {
		sum := sha256.Sum256([]byte(m.ID + graphName))
		return string(sum[:])
	}
	return slices.MaxFunc(live, func(a, b stream.Member) int { return cmp.Compare(computeRank(a), computeRank(b)) }).ID
}
