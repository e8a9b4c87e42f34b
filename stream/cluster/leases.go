package cluster

import (
	"context"
	"maps"
	"sync"
)

// ddlLeaseName is the stored name of the lease under which objects are created and dropped. Each other lease has its graph's name.
const ddlLeaseName = ""

// lease is zero while it is free.
type lease struct {
	HolderID   string `json:"Holder"`
	HolderName string `json:"Worker"`
	// Epoch is the log sequence of the claim.
	Epoch uint64 `json:"Epoch"`
}

// leaseTable changes only as the log is applied, so every worker fences the same
// entries. Clocks decide when a claim is made, never whether a write is accepted.
type leaseTable struct {
	mu     sync.Mutex
	byName map[string]lease
	// doneByEpoch has a channel for each current lease, which is closed when that ends.
	doneByEpoch map[uint64]chan struct{}
}

func newLeaseTable() *leaseTable {
	return &leaseTable{byName: map[string]lease{}, doneByEpoch: map[uint64]chan struct{}{}}
}

func (t *leaseTable) get(name string) lease {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byName[name]
}

func (t *leaseTable) copyAll() map[string]lease {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.byName)
}

func (t *leaseTable) isCurrent(epoch uint64) bool { return t.getDoneChannel(epoch) != nil }

// getDoneChannel returns nil if the lease has already ended.
func (t *leaseTable) getDoneChannel(epoch uint64) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.doneByEpoch[epoch]
}

// endEpoch requires mu.
func (t *leaseTable) endEpoch(epoch uint64) {
	if done := t.doneByEpoch[epoch]; done != nil {
		close(done)
		delete(t.doneByEpoch, epoch)
	}
}

// compareAndSwap replaces a lease with next if it has expectedEpoch, and reports whether it did.
func (t *leaseTable) compareAndSwap(name string, expectedEpoch uint64, next lease) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName[name].Epoch != expectedEpoch {
		return false
	}
	t.endEpoch(expectedEpoch)
	t.byName[name], t.doneByEpoch[next.Epoch] = next, make(chan struct{})
	return true
}

func (t *leaseTable) release(name, holderID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if current := t.byName[name]; current.HolderID == holderID {
		t.endEpoch(current.Epoch)
		delete(t.byName, name)
	}
}

// leaseClient claims and releases leases through the log.
type leaseClient struct {
	log        *clusterLog
	table      *leaseTable
	members    *membership
	workerName string
	// ddlLock serializes this process's users of the DDL lease.
	ddlLock contextMutex
}

func (c *leaseClient) OwnerID(name string) string { return c.table.get(name).HolderID }

// claimLease returns the new epoch, or 0 if the lease no longer had expectedEpoch.
func (c *leaseClient) claimLease(ctx context.Context, name string, expectedEpoch uint64) (uint64, error) {
	epoch, err := c.log.propose(ctx, entry{kind: entryClaim, name: name, number: int64(expectedEpoch), data: []byte(c.workerName)})
	return uint64(epoch), err
}

func (c *leaseClient) RunDDL(ctx context.Context, change func() error) error {
	return c.withDDLLease(ctx, func(uint64) error { return change() })
}

func (c *leaseClient) withDDLLease(ctx context.Context, change func(fence uint64) error) error {
	if err := c.ddlLock.lock(ctx); err != nil {
		return err
	}
	defer c.ddlLock.unlock()
	// A cancelled claim may still take effect, so a release always follows. Nothing waits for it.
	defer func() {
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_, _ = c.log.propose(cancelled, entry{kind: entryRelease, name: ddlLeaseName})
	}()
	for {
		if current := c.table.get(ddlLeaseName); current.HolderID == "" || current.HolderID == c.members.selfID || c.members.isDead(current.HolderID) {
			epoch, err := c.claimLease(ctx, ddlLeaseName, current.Epoch)
			if err != nil {
				return err
			} else if epoch != 0 {
				return change(epoch)
			}
		} else if err := c.log.waitBeforeRetry(ctx); err != nil {
			return err
		}
	}
}

// contextMutex is a mutex whose lock can be cancelled.
type contextMutex chan struct{}

func newContextMutex() contextMutex { return make(contextMutex, 1) }

func (m contextMutex) lock(ctx context.Context) error {
	select {
	case m <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m contextMutex) unlock() { <-m }
