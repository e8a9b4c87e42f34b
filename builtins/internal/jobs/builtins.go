package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	maxPriority        = 9
	defaultPriority    = 4
	defaultParallelism = 2
)

// Builtins returns the functions of this package. homeDirectory is the result of getHomeDir.
func (q *Jobs) Builtins(homeDirectory string) []interp.Builtin {
	const submitTraits = interp.Effect | interp.TakesHandles
	return slices.Concat([]interp.Builtin{
		{Name: "submitJob", Params: "jobId, [jobDesc], jobDef, [args...]", Traits: submitTraits, Doc: "Call a function in the background, and return the job's ID.",
			Returns: types.ScalarResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				return q.submitFromCall(c, &job{priority: defaultPriority, parallelism: defaultParallelism}, 2)
			}},
		{Name: "submitJobEx", Params: "jobId, [jobDesc], priority, parallelism, jobDef, [args...]", Traits: submitTraits,
			Doc: "As submitJob, with a priority among the queued jobs.",
			Fn:  func(c *interp.Call) (value.Value, error) { return q.submitFromCall(c, readJobPriority(c, nil), 4) }, Returns: types.ScalarResult(value.String)},
		{Name: "submitJobEx2", Params: "jobId, [jobDesc], priority, parallelism, onComplete, jobDef, [args...]", Traits: submitTraits,
			Doc:     "As submitJobEx, then calls onComplete(jobId, jobDesc, success, result).",
			Returns: types.ScalarResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				return q.submitFromCall(c, readJobPriority(c, interp.PublishFunction(c.Func(4))), 5)
			}},
		{Name: "getJobStatus", Params: "jobId", Traits: interp.Effect, Doc: "A job's times and error, as a table of one row.",
			Fn: func(c *interp.Call) (value.Value, error) { return buildStatusTable(c, q.findJobArg(c)), nil }, Returns: types.TableResult},
		{Name: "getRecentJobs", Params: "[n]", Traits: interp.Effect, Fn: q.getRecentJobs, Doc: "The status of the latest n jobs, or of all.",
			Returns: types.TableResult},
		{Name: "getJobReturn", Params: "jobId, [blocking=false]", Traits: interp.Effect, Fn: q.getJobReturn, Doc: "A job's result, waiting for it if blocking.",
			Returns: types.DynamicResult},
		{Name: "getJobMessage", Params: "jobId", Traits: interp.Effect, Doc: "The text that a job has printed.",
			Fn: func(c *interp.Call) (value.Value, error) { return value.NewString(q.findJobArg(c).copyMessages()), nil }, Returns: types.ScalarResult(value.String)},
		{Name: "cancelJob", Params: "jobId", Traits: interp.Effect, Fn: q.cancelJob, Doc: "Interrupt one or more jobs.", Returns: types.NullResult},
	}, q.scheduleBuiltins(), nodeBuiltins(homeDirectory), userBuiltins(), q.viewBuiltins())
}

func readJobPriority(c *interp.Call, onComplete interp.Function) *job {
	j := &job{priority: c.Int(2), parallelism: c.Int(3), onComplete: onComplete}
	checkPriorityArgs(c, j.priority, 2, j.parallelism)
	return j
}

// checkPriorityArgs validates priority and parallelism, which are the arguments at priorityIndex and after it.
func checkPriorityArgs(c *interp.Call, priority, priorityIndex, parallelism int) {
	if priority < 0 || priority > maxPriority {
		c.Abort(c.BadArg(priorityIndex, "from 0 to 9"))
	} else if parallelism < 1 || parallelism > value.MaxLen {
		c.Abort(c.BadArg(priorityIndex+1, "a positive INT"))
	}
}

// submitFromCall submits a job whose function is the argument at funcIndex.
func (q *Jobs) submitFromCall(c *interp.Call, j *job, funcIndex int) (value.Value, error) {
	if j.id, j.fn, j.args = c.Text(0), interp.PublishFunction(c.Func(funcIndex)), publishArgs(c.Rest(funcIndex+1)); j.id == "" {
		return value.Null(), c.BadArg(0, "a non-empty string")
	}
	j.description = cmp.Or(c.TextOr(1, ""), j.fn.FuncName())
	if err := q.launchJob(j, c.Session, c.Now(), c.Rand().Uint64()); err != nil {
		return value.Null(), err
	}
	return value.NewString(j.id), nil
}

// launchJob creates a session for a job, and queues the job.
func (q *Jobs) launchJob(j *job, parent *interp.Session, now time.Time, seed uint64) error {
	j.rootID, j.owner, j.receivedAt = value.Wide{Lo: rand.Uint64(), Hi: rand.Uint64()}, parent.Identity(), now
	// The job outlives the statement that submits it, and so that statement's context.
	ctx, cancel := context.WithCancelCause(context.Background())
	j.thread, j.cancel, j.done = parent.NewDetached(j).NewThread(ctx), cancel, make(chan struct{})
	j.thread.Seed(seed)
	err := q.enqueueJob(j)
	if err != nil {
		cancel(nil)
	}
	return err
}

func publishArgs(args []value.Value) []value.Value {
	for i, arg := range args {
		args[i] = interp.PublishArgument(arg)
	}
	return args
}

func (q *Jobs) findJobArg(c *interp.Call) *job {
	j, err := q.findJob(c.Text(0))
	c.Abort(err)
	return j
}

func (q *Jobs) getJobReturn(c *interp.Call) (value.Value, error) {
	j := q.findJobArg(c)
	if c.BoolOr(1, false) && c.Session != j.thread.Session {
		reacquire := c.YieldSession()
		select {
		case <-j.done:
		case <-c.Context().Done():
		}
		reacquire()
		c.Abort(c.Interrupted())
	}
	switch status := j.loadStatus(); {
	case status.endedAt.IsZero():
		return value.Null(), fmt.Errorf("the job %s is not complete yet", j.id)
	case status.err != nil:
		// The error is not wrapped, since the job's interruption must not look like the caller's.
		return value.Null(), errors.New("the job " + j.id + " failed: " + status.err.Error())
	default:
		return value.Keep(status.result), nil
	}
}

func (q *Jobs) cancelJob(c *interp.Call) (value.Value, error) {
	for _, id := range c.Texts(0) {
		if j, err := q.findJob(id); err != nil {
			c.Log("cancelJob: " + err.Error())
		} else {
			j.cancel(errCancelled)
		}
	}
	return value.Null(), nil
}

func (q *Jobs) getRecentJobs(c *interp.Call) (value.Value, error) {
	jobs := q.listJobs()
	limit := c.IntOr(0, value.MaxLen)
	if limit < 1 {
		return value.Null(), c.BadArg(0, "a positive integer")
	}
	return buildStatusTable(c, jobs[max(len(jobs)-limit, 0):]...), nil
}

func buildStatusTable(c *interp.Call, jobs ...*job) value.Value {
	out := report.New(c, "node STRING, userID STRING, jobId STRING, rootJobId UUID, jobDesc STRING, priority INT, parallelism INT, "+
		"clientIp STRING, clientPort INT, receivedTime TIMESTAMP, startTime TIMESTAMP, endTime TIMESTAMP, errorMsg STRING")
	for _, j := range jobs {
		status, message, text := j.loadStatus(), "", value.NewString
		if status.err != nil {
			message = status.err.Error()
		}
		out.Add(text(NodeAlias), text(j.owner.User), text(j.id), value.NewWide(value.UUID, j.rootID), text(j.description),
			value.NewInt(j.priority), value.NewInt(j.parallelism), text(j.owner.IP), value.NewInt(j.owner.Port),
			report.Time(j.receivedAt), report.Time(status.startedAt), report.Time(status.endedAt), text(message))
	}
	return out.Value()
}
