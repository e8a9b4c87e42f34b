package orca

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

// A graph is one task on one node. The metadata reports these constants for it.
const (
	site      = "local"
	taskID    = 0
	semantics = "exactly-once"
)

// metadataAPI implements the builtins that report on graphs, tables and workers. They change nothing.
type metadataAPI struct {
	graphs     *stream.GraphManager
	tables     *stream.TableRegistry
	getCluster clusterGetter
}

func (a metadataAPI) listReportBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "getStreamGraphMeta", Params: "[name]", Fn: a.getGraphMeta, Doc: "The status and versions of a graph, or of all.", Returns: types.TableResult},
		{Name: "getStreamGraphStat", Params: "name", Fn: a.getGraphStats, Doc: "Rows in and out, lag, late rows and state for each node of a graph.",
			Returns: types.TableResult},
		{Name: "getOrcaCheckpointJobInfo", Params: "[name]", Fn: a.listCheckpointJobs, Doc: "The checkpoints and savepoints of a graph, or of all.",
			Returns: types.TableResult},
		{Name: "getOrcaCheckpointSubjobInfo", Params: "[name]", Fn: a.listCheckpointSubjobs, Doc: "The source positions in each snapshot of a graph, or of all.",
			Returns: types.TableResult},
		{Name: "getOrcaStreamTableMeta", Params: "[name]", Fn: a.getTableMeta, Doc: "The graphs that use a stream table, or each one.", Returns: types.TableResult},
		{Name: "getOrcaStreamEngineMeta", Params: "name", Fn: a.getEngineMeta, Doc: "The engines of a graph, with their output columns.",
			Returns: types.TableResult},
		{Name: "getOrcaStreamTaskSubscriptionMeta", Params: "name", Fn: a.getSubscriptionMeta, Doc: "The tables that a graph reads.", Returns: types.TableResult},
		{Name: "getOrcaStateMachineEventTaskStatus", Fn: listEventTasks,
			Doc: "The queue of lifecycle requests, which is always empty since each call finishes before it returns.", Returns: types.TableResult},
	}
}

func toStringValue[T ~string](s T) value.Value { return value.NewString(string(s)) }

func toLongValue[T int | int64](n T) value.Value { return value.NewLong(int64(n)) }

func toJSONValue[T any](c *interp.Call, x T) value.Value {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	c.Abort(encoder.Encode(x))
	return toStringValue(strings.TrimSuffix(out.String(), "\n"))
}

// selectGraphs returns the graph that argument 0 names, if it exists, or all graphs if that is absent.
func (a metadataAPI) selectGraphs(c *interp.Call) []*graph.Graph {
	graphs, err := a.graphs.ListGraphs()
	if c.Abort(err); !c.Has(0) {
		return graphs
	}
	name := readGraphName(c)
	return slices.DeleteFunc(graphs, func(g *graph.Graph) bool { return g.Name() != name })
}

type taskJSON struct {
	ID     int          `json:"id"`
	Node   string       `json:"node"`
	Status graph.Status `json:"status"`
	Reason string       `json:"reason"`
}

func listTasks(info graph.Info) []taskJSON {
	return []taskJSON{{taskID, cmp.Or(info.Worker, site), info.Status, info.Reason}}
}

func getVersionNumber(v *graph.Version) value.Value {
	if v == nil {
		return value.Null()
	}
	return toLongValue(v.Number)
}

func (a metadataAPI) getGraphMeta(c *interp.Call) (value.Value, error) {
	r := report.New(c, "id STRING, fqn STRING, status STRING, semantics STRING, checkpointConfig STRING, tasks STRING, "+
		"createTime TIMESTAMP, owner STRING, reason STRING, version INT, latestVersion INT")
	for _, g := range a.selectGraphs(c) {
		info := g.Info()
		r.Add(toStringValue(info.ID), toStringValue(info.Name), toStringValue(info.Status), toStringValue(semantics), toJSONValue(c, info.Checkpointing), toJSONValue(c, listTasks(info)),
			report.Time(info.Created), toStringValue("admin"), toStringValue(info.Reason), getVersionNumber(info.Current), getVersionNumber(info.Latest))
	}
	return r.Value(), nil
}

func (a metadataAPI) getGraphStats(c *interp.Call) (value.Value, error) {
	r := report.New(c, "node STRING, type STRING, rowsIn LONG, rowsOut LONG, lag LONG, lateRows LONG, keys LONG, openWindows LONG, stateBytes LONG")
	for _, n := range lookupGraph(c, a.graphs).Stats().Nodes {
		r.Add(toStringValue(n.Label), toStringValue(n.Type), toLongValue(n.RowsIn), toLongValue(n.RowsOut), toLongValue(n.Lag), toLongValue(n.LateRows),
			toLongValue(n.Keys), toLongValue(n.OpenWindows), toLongValue(n.StateBytes))
	}
	return r.Value(), nil
}

func (a metadataAPI) listCheckpointJobs(c *interp.Call) (value.Value, error) {
	r := report.New(c, "checkpointId LONG, jobId STRING, createdTimeStamp TIMESTAMP, finishedTimeStamp TIMESTAMP, status STRING, "+
		"extra STRING, partitionId INT, kind STRING, bytes LONG")
	for _, g := range a.selectGraphs(c) {
		failed := g.FailedCheckpoints()
		jobs := slices.Concat(g.Snapshots(), failed)
		slices.SortFunc(jobs, func(a, b graph.Snapshot) int { return a.ID - b.ID })
		for _, s := range jobs {
			status := "SUCCESS"
			if slices.ContainsFunc(failed, func(f graph.Snapshot) bool { return f.ID == s.ID }) {
				status = "ERROR"
			} else if s.ErrorMessage != "" {
				status = "FAILED"
			}
			r.Add(toLongValue(s.ID), toStringValue(g.Info().ID), report.Time(s.Created), report.Time(s.Finished), toStringValue(status),
				toStringValue(s.ErrorMessage), toLongValue(0), toStringValue(s.Kind), toLongValue(s.Bytes))
		}
	}
	return r.Value(), nil
}

// listCheckpointSubjobs returns a row for each snapshot. There are no barriers, so their three times are all the snapshot's.
func (a metadataAPI) listCheckpointSubjobs(c *interp.Call) (value.Value, error) {
	r := report.New(c, "checkpointId LONG, jobId STRING, subjobId INT, firstBarrierArrTs TIMESTAMP, barrierAlignTs TIMESTAMP, barrierForwardTs TIMESTAMP, "+
		"status STRING, snapshotChannelsId STRING, downstreamSubscribeOffsets STRING, snapshotMeta STRING, extra STRING")
	for _, g := range a.selectGraphs(c) {
		for _, s := range g.Snapshots() {
			status, created := "success", report.Time(s.Created)
			if s.ErrorMessage != "" {
				status = "failed"
			}
			r.Add(toLongValue(s.ID), toStringValue(g.Info().ID), toLongValue(taskID), created, created, created, toStringValue(status), toStringValue(""), toJSONValue(c, s.Progress.Positions),
				toJSONValue(c, map[string]int64{"version": int64(s.Progress.Version), "steps": s.Progress.Next, "bytes": int64(s.Bytes)}), toStringValue(s.ErrorMessage))
		}
	}
	return r.Value(), nil
}

func (a metadataAPI) getTableMeta(c *interp.Call) (value.Value, error) {
	tables, err := a.tables.TableSet()
	c.Abort(err)
	r := report.New(c, "id STRING, fqn STRING, site STRING, graphRefs STRING, raftGroupId INT")
	for _, t := range tables.List() {
		if name := t.Name(); c.Has(0) && name != readFullName(c, 0, stream.TableSchema) || !strings.Contains(name, ".") {
			continue
		}
		users := []string{}
		for _, g := range a.graphs.ListTableUsers(t.Name()) {
			users = append(users, g.Info().ID)
		}
		tableSite := site
		if t.Replicated() {
			tableSite = "cluster"
		}
		r.Add(toStringValue(fmt.Sprint(t.ID())), toStringValue(t.Name()), toStringValue(tableSite), toJSONValue(c, users), toLongValue(0))
	}
	return r.Value(), nil
}

// lookupCurrentVersion returns the current version of the graph that argument 0 names.
func (a metadataAPI) lookupCurrentVersion(c *interp.Call) *graph.Version {
	g := lookupGraph(c, a.graphs)
	v := g.Info().Current
	if v == nil {
		c.Abort(g.Err())
	}
	return v
}

func (a metadataAPI) getEngineMeta(c *interp.Call) (value.Value, error) {
	r, v := report.New(c, "taskId INT, name STRING, type STRING, schema STRING, fqn STRING"), a.lookupCurrentVersion(c)
	for i, label := range v.Labels() {
		if n := &v.Nodes[i]; n.IsEngine() && (n.Kind != "map" || n.Name != "") {
			r.Add(toLongValue(taskID), toStringValue(label), toStringValue(n.Type()), toStringValue(formatSchema(n)), toStringValue(n.Name))
		}
	}
	return r.Value(), nil
}

func (a metadataAPI) getSubscriptionMeta(c *interp.Call) (value.Value, error) {
	r, v := report.New(c, "taskId INT, tableName STRING, actionName STRING"), a.lookupCurrentVersion(c)
	for _, index := range v.FindNodes(graph.OpSource) {
		r.Add(toLongValue(taskID), toStringValue(v.Nodes[index].Name), toStringValue(readGraphName(c)))
	}
	return r.Value(), nil
}

func listEventTasks(c *interp.Call) (value.Value, error) {
	return report.New(c, "id STRING, type STRING, state STRING, retries INT, scheduledTime TIMESTAMP, startTime TIMESTAMP, "+
		"endTime TIMESTAMP, detail STRING, errorMessage STRING").Value(), nil
}
