package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// jobBuiltins returns the builtins that list and cancel the requests of any connection.
func jobBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "getConsoleJobs", Traits: interp.Effect, Fn: getConsoleJobs, Doc: "The requests that the server's clients are running.",
			Returns: types.TableResult},
		{Name: "cancelConsoleJob", Params: "rootJobId", Traits: interp.Effect, Fn: cancelConsoleJob, Doc: "Interrupt requests that getConsoleJobs lists.",
			Returns: types.NullResult},
	}
}

func (c *conn) jobID(j *job) string { return fmt.Sprintf("%d-%d", c.id, j.sequence) }

// formatDescription returns the start of the job's text, without any login arguments.
func (j *job) formatDescription() string {
	const maxWidth = 200
	text := j.Text[:min(len(j.Text), 4*maxWidth)]
	if before, _, found := strings.Cut(text, "login"); found && j.Command != wire.Function {
		text = before + "login..."
	}
	return display.Truncate(text, maxWidth)
}

func getConsoleJobs(call *interp.Call) (value.Value, error) {
	schema := value.Schema{
		Names: []string{"userID", "rootJobId", "jobType", "desc", "receiveTime", "sessionId", "remoteIP", "remotePort"},
		Types: []value.Type{value.String, value.String, value.String, value.String, value.Timestamp, value.Long, value.String, value.Int},
	}
	jobs, conns := schema.Empty(), requireConn(call).server.listConnections()
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
	for _, c := range conns {
		j := c.currentJob.Load()
		if j == nil || !c.loggedIn.Load() {
			continue
		}
		_, err := call.Append(jobs.Value(), value.NewString(auth.User), value.NewString(c.jobID(j)), value.NewString(string(j.Command)),
			value.NewString(j.formatDescription()), value.WallClock(j.received, value.Timestamp), value.NewLong(c.id),
			value.NewString(c.clientAddr.Addr().Unmap().String()), value.NewInt(int(c.clientAddr.Port())))
		call.Abort(err)
	}
	return jobs.Value(), nil
}

func cancelConsoleJob(call *interp.Call) (value.Value, error) {
	ids := call.Texts(0)
	for _, c := range requireConn(call).server.listConnections() {
		if j := c.currentJob.Load(); j != nil && slices.Contains(ids, c.jobID(j)) {
			j.cancel(errCancelled)
		}
	}
	return value.Null(), nil
}
