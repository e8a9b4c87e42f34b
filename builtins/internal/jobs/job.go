package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// maxMessageBytes bounds the retained output of a job.
const maxMessageBytes = 4 << 20

// job is one function call in its own session.
type job struct {
	id, description       string
	rootID                value.Wide
	submitOrder           int
	priority, parallelism int
	owner                 interp.Identity
	receivedAt            time.Time

	thread     *interp.Thread
	fn         interp.Function
	args       []value.Value
	onComplete interp.Function
	cancel     context.CancelCauseFunc
	// done is closed once onComplete has run too.
	done chan struct{}

	mu       sync.Mutex
	status   jobStatus
	messages []byte
}

// jobStatus is a job's progress and result.
type jobStatus struct {
	startedAt, endedAt time.Time
	result             value.Value
	err                error
}

func (j *job) loadStatus() jobStatus {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.status
}

func (j *job) storeStatus(status jobStatus) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.status = status
}

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// Write records a line that the job prints. Above maxMessageBytes, the older half is dropped.
func (j *job) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.messages = append(j.thread.Now().AppendFormat(j.messages, "2006-01-02 15:04:05.000000 "), line...)
	if len(j.messages) > maxMessageBytes {
		j.messages = append([]byte("..."), j.messages[len(j.messages)-maxMessageBytes/2:]...)
	}
	return len(line), nil
}

func (j *job) copyMessages() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return string(j.messages)
}

func (j *job) execute() {
	defer close(j.done)
	defer j.cancel(nil)
	th := j.thread
	status := jobStatus{startedAt: th.Now()}
	j.storeStatus(status)
	th.Print(fmt.Sprintf("Start the job [%s]: %s", j.id, j.description))
	if status.err = th.Interrupted(); status.err == nil {
		status.result, status.err = th.Call(j.fn, j.args...)
	}
	j.fn, j.args = nil, nil
	switch {
	case status.err == nil:
		th.Print("The job is done.")
	case errors.Is(status.err, errCancelled):
		status.err = errCancelled
		th.Print("The job was cancelled.")
	default:
		th.Print("The job failed: " + status.err.Error())
		th.Log(fmt.Sprintf("job %s failed: %v", j.id, status.err))
	}
	status.result, status.endedAt = value.Publish(value.Keep(status.result)), th.Now() // any session may read it
	j.storeStatus(status)
	if j.onComplete == nil || th.Interrupted() != nil {
		return
	}
	result := value.Keep(status.result)
	if status.err != nil {
		result = value.NewString(status.err.Error())
	}
	if _, err := th.Call(j.onComplete, value.NewString(j.id), value.NewString(j.description), value.NewBool(status.err == nil), result); err != nil {
		th.Log(fmt.Sprintf("onComplete of job %s failed: %v", j.id, err))
	}
}
