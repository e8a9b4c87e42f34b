// Package jobs declares background jobs, and the other server administration functions: logging, users, function views
// and node information.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/stream/store"
)

const (
	// maxRunningJobs is far above the core count, since jobs often sleep or append to a stream indefinitely.
	maxRunningJobs = 256
	maxQueuedJobs  = 100_000
	// maxFinishedJobs bounds the finished jobs whose status and result are retained.
	maxFinishedJobs = 10_000
)

var (
	errCancelled = errors.New("the job was cancelled")
	errClosing   = errors.New("the runtime is closing")
)

// Jobs runs the background jobs of one runtime. The zero Jobs is ready to use.
type Jobs struct {
	// catalog stores the scheduled jobs and the function views. It is nil without a data directory.
	catalog store.KV
	// viewsMu keeps the views in the catalog and in the host equal.
	viewsMu sync.Mutex

	mu        sync.Mutex
	byID      map[string]*job
	queues    [maxPriority + 1][]*job
	finished  []*job
	schedules []*schedule
	// submittedCount numbers the jobs, and unfinishedCount counts those that are queued or running.
	submittedCount, unfinishedCount, workerCount int
	isClosed                                     bool
	workerGroup                                  sync.WaitGroup
}

// enqueueJob queues a job, and adds a suffix to its ID if that is in use.
func (q *Jobs) enqueueJob(j *job) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed {
		return errClosing
	} else if q.unfinishedCount >= maxRunningJobs+maxQueuedJobs {
		return fmt.Errorf("the job queue is full: %d jobs are waiting", maxQueuedJobs)
	}
	if q.byID == nil {
		q.byID = map[string]*job{}
	}
	for requestedID, n := j.id, q.submittedCount; q.byID[j.id] != nil; n++ {
		j.id = fmt.Sprintf("%s%s%04d", requestedID, j.receivedAt.Format("20060102"), n)
	}
	q.byID[j.id], j.submitOrder = j, q.submittedCount
	q.submittedCount++
	q.unfinishedCount++
	q.queues[j.priority] = append(q.queues[j.priority], j)
	if q.workerCount < maxRunningJobs {
		q.workerCount++
		q.workerGroup.Go(q.runWorker)
	}
	return nil
}

func (q *Jobs) runWorker() {
	for j := q.dequeueJob(nil); j != nil; j = q.dequeueJob(j) {
		j.execute()
	}
}

// dequeueJob records a worker's finished job, which may be nil, and returns its next job or nil.
func (q *Jobs) dequeueJob(finished *job) *job {
	q.mu.Lock()
	defer q.mu.Unlock()
	if finished != nil {
		q.unfinishedCount--
		if q.finished = append(q.finished, finished); len(q.finished) > maxFinishedJobs {
			delete(q.byID, q.finished[0].id)
			q.finished[0], q.finished = nil, q.finished[1:]
		}
	}
	for priority, queue := range slices.Backward(q.queues[:]) {
		if len(queue) > 0 {
			j := queue[0]
			queue[0], q.queues[priority] = nil, queue[1:]
			return j
		}
	}
	q.workerCount--
	return nil
}

func (q *Jobs) findJob(id string) (*job, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if j := q.byID[id]; j != nil {
		return j, nil
	}
	return nil, fmt.Errorf("there is no job %q; getRecentJobs() lists them", id)
}

// listJobs returns the jobs, oldest first.
func (q *Jobs) listJobs() []*job {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := make([]*job, 0, len(q.byID))
	for _, j := range q.byID {
		all = append(all, j)
	}
	slices.SortFunc(all, func(a, b *job) int { return a.submitOrder - b.submitOrder })
	return all
}

// closeIfIdle returns the unfinished jobs. If there are none, it rejects further jobs.
func (q *Jobs) closeIfIdle() (unfinished []*job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, j := range q.byID {
		if !j.isDone() {
			unfinished = append(unfinished, j)
		}
	}
	q.isClosed = q.isClosed || unfinished == nil
	return unfinished
}

// Close waits for every job, and for those that they submit. If ctx is cancelled first, it cancels them and waits up to
// interp.InterruptTimeout for builtins that are still running.
func (q *Jobs) Close(ctx context.Context) {
	q.stopSchedules()
	defer q.stopSchedules() // a job may have scheduled more
	for unfinished := q.closeIfIdle(); unfinished != nil && ctx.Err() == nil; unfinished = q.closeIfIdle() {
		for _, j := range unfinished {
			select {
			case <-j.done:
			case <-ctx.Done():
			}
		}
	}
	q.CancelAll()
	parallel.AwaitGroup(ctx, interp.InterruptTimeout, &q.workerGroup)
}

// CancelAll interrupts every job, and rejects further ones.
func (q *Jobs) CancelAll() {
	q.mu.Lock()
	q.isClosed = true
	q.mu.Unlock()
	for _, j := range q.listJobs() {
		j.cancel(errCancelled)
	}
}
