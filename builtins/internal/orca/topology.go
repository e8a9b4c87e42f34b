package orca

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

func (a metadataAPI) listTopologyBuiltins() []interp.Builtin {
	toBuiltin := func(format func(name string, d *graph.Definition) string) builtinFunc {
		return func(c *interp.Call) (value.Value, error) {
			g := GraphArg(c)
			return toStringValue(format(g.Name(), g.Definition())), nil
		}
	}
	return []interp.Builtin{
		{Name: "StreamGraph::str", Params: "graph", Fn: toBuiltin(formatOutline), Doc: "The graph's nodes as text, one per line.",
			Returns: types.ScalarResult(value.String)},
		{Name: "StreamGraph::toGraphviz", Params: "graph", Fn: toBuiltin(formatGraphviz), Doc: "The graph in the DOT language of Graphviz.",
			Returns: types.ScalarResult(value.String)},
		{Name: "getStreamGraphInfo", Params: "[name]", Fn: a.getGraphInfo, Doc: "The nodes, edges and status of a graph, or of all, as JSON.",
			Returns: types.TableResult},
		{Name: "getOrcaDataLineage", Params: "name", Fn: a.getLineage,
			Doc:     "The tables and engines upstream of a stream table, or the argument and result types of a timerEngine's function, as JSON.",
			Returns: types.ScalarResult(value.String)},
	}
}

func formatSchema(n *graph.Node) string {
	if n.Typed() {
		return n.Output.String()
	}
	return "(types not known yet)"
}

// formatTitle returns a node's label, preceded by its type unless the label starts with that.
func formatTitle(n *graph.Node, label string) string {
	switch {
	case n.Op == graph.OpParallelize:
		return fmt.Sprintf("parallelize by %s over %d", n.Column, n.Parallelism)
	case strings.HasPrefix(label, n.Type()) && n.Name == "":
		return label
	default:
		return n.Type() + " " + label
	}
}

func formatOutline(name string, d *graph.Definition) string {
	lines := []string{name}
	for i, label := range d.Labels() {
		n := &d.Nodes[i]
		line := fmt.Sprintf("  %d: %s %s", i, formatTitle(n, label), formatSchema(n))
		for port, input := range n.Inputs {
			line += []string{" <- ", ", "}[port] + strconv.Itoa(input)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func formatGraphviz(name string, d *graph.Definition) string {
	quote := func(s string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"` }
	lines := []string{"digraph " + quote(name) + " {", "  rankdir=LR"}
	for i, label := range d.Labels() {
		n, shape := &d.Nodes[i], "box"
		if n.IsTable() || n.Op == graph.OpExternal {
			shape = "cylinder"
		}
		lines = append(lines, fmt.Sprintf("  n%d [label=%s shape=%s]", i, quote(formatTitle(n, label)), shape))
		for _, input := range n.Inputs {
			lines = append(lines, fmt.Sprintf("  n%d -> n%d", input, i))
		}
	}
	return strings.Join(append(lines, "}"), "\n")
}

type nodeJSON struct {
	ID          int `json:"id"`
	SubgraphID  int `json:"subgraphId"`
	TaskID      int `json:"taskId"`
	Parallelism struct {
		KeyName string `json:"keyName"`
		Count   int    `json:"count"`
	} `json:"parallelism"`
	Properties map[string]string `json:"properties"`
	InEdges    []int             `json:"inEdges"`
	OutEdges   []int             `json:"outEdges"`
}

type edgeJSON struct {
	ID            int    `json:"id"`
	InNodeID      int    `json:"inNodeId"`
	OutNodeID     int    `json:"outNodeId"`
	PartitionType string `json:"partitionType"`
}

type graphJSON struct {
	Version int            `json:"version"`
	Nodes   []nodeJSON     `json:"nodes"`
	Edges   []edgeJSON     `json:"edges"`
	Config  graph.Settings `json:"config"`
}

type metaJSON struct {
	ID         string       `json:"id"`
	Status     graph.Status `json:"status"`
	Semantics  string       `json:"semantics"`
	Tasks      []taskJSON   `json:"tasks"`
	CreateTime time.Time    `json:"createTime"`
	Reason     string       `json:"reason"`
}

func buildGraphJSON(v *graph.Version) *graphJSON {
	if v == nil {
		return nil
	}
	out := &graphJSON{Version: v.Number, Edges: []edgeJSON{}, Config: v.Config.With(nil)}
	for i, label := range v.Labels() {
		n := &v.Nodes[i]
		node := nodeJSON{ID: i, InEdges: []int{}, OutEdges: []int{},
			Properties: map[string]string{"type": n.Type(), "name": label, "fqn": n.Name, "schema": formatSchema(n)}}
		node.Parallelism.KeyName, node.Parallelism.Count = n.Column, max(n.Parallelism, 1)
		for _, input := range n.Inputs {
			edge := edgeJSON{len(out.Edges), input, i, "FORWARD"}
			if v.Nodes[input].Parallelism != n.Parallelism {
				edge.PartitionType = "SHUFFLE"
			}
			node.InEdges, out.Nodes[input].OutEdges = append(node.InEdges, edge.ID), append(out.Nodes[input].OutEdges, edge.ID)
			out.Edges = append(out.Edges, edge)
		}
		out.Nodes = append(out.Nodes, node)
	}
	return out
}

func (a metadataAPI) getGraphInfo(c *interp.Call) (value.Value, error) {
	r := report.New(c, "id STRING, fqn STRING, graph STRING, meta STRING")
	for _, g := range a.selectGraphs(c) {
		info := g.Info()
		r.Add(toStringValue(info.ID), toStringValue(info.Name), toJSONValue(c, buildGraphJSON(info.Current)),
			toJSONValue(c, metaJSON{info.ID, info.Status, semantics, listTasks(info), info.Created, info.Reason}))
	}
	return r.Value(), nil
}

// jsonObject is a JSON object whose members differ in type.
type jsonObject = map[string]any

func (a metadataAPI) getLineage(c *interp.Call) (value.Value, error) {
	if strings.Contains(c.Text(0), string(stream.EngineSchema)+".") {
		return a.describeTimerLineage(c)
	}
	name := readFullName(c, 0, stream.TableSchema)
	graphs, err := a.graphs.ListGraphs()
	c.Abort(err)
	all := jsonObject{}
	for _, g := range graphs {
		if info := g.Info(); info.Current != nil && info.Current.UsesTable(name) {
			entry := describeUpstream(info.Current, name)
			entry["fqn"], entry["isDeleted"] = info.Name, info.Status == graph.Destroyed
			all[info.ID] = entry
		}
	}
	if _, err := a.tables.LookupTable(name); err != nil && len(all) == 0 {
		return value.Null(), err
	}
	return toJSONValue(c, all), nil
}

// describeUpstream describes the tables and engines upstream of a table.
func describeUpstream(v *graph.Version, table string) jsonObject {
	names := v.Labels()
	// nearest holds, for each node, itself if it is listed, or else its nearest listed ancestors.
	nearest, parents := make([][]string, len(names)), map[string][]string{}
	for i := range v.Nodes {
		n := &v.Nodes[i]
		for _, input := range n.Inputs {
			nearest[i] = append(nearest[i], nearest[input]...)
		}
		if n.Name != "" {
			names[i] = n.Name
		}
		if n.IsTable() || n.Op == graph.OpEngine && (n.Kind != "map" || n.Name != "") {
			upstream := slices.DeleteFunc(nearest[i], func(name string) bool { return name == names[i] })
			parents[names[i]], nearest[i] = append(parents[names[i]], upstream...), names[i:i+1]
		}
	}
	out := jsonObject{}
	for queue := []string{table}; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; out[name] == nil {
			isTable := v.UsesTable(name)
			out[name] = jsonObject{"isRoot": len(parents[name]) == 0, "isTable": isTable, "isEngine": !isTable, "parents": append([]string{}, parents[name]...)}
			queue = append(queue, parents[name]...)
		}
	}
	return out
}

// describeTimerLineage determines the result type of a timer's function by calling it, unless it has effects.
func (a metadataAPI) describeTimerLineage(c *interp.Call) (value.Value, error) {
	e := readEngine(c, a.graphs, 0)
	if e.Version.Nodes[e.Node].Op != graph.OpTimer {
		return value.Null(), c.BadArg(0, "the name of a stream table or of a timerEngine")
	}
	d := c.NewDecoder(e.Version.Args[e.Node])
	call := d.Value()
	c.Abort(d.Err())
	fn, _ := value.As[interp.Function](call.Vector().At(0))
	args, input, output := call.Vector().Values()[1:], map[string]string{}, map[string]string{}
	for i, param := range fn.Signature()[:min(len(args), len(fn.Signature()))] {
		input[param.Name] = args[i].Type().String()
	}
	if c.CheckPure(call) == nil {
		dryRun := c.Fork()
		dryRun.Muted = true
		result, err := dryRun.Call(fn, args...)
		switch c.Abort(err); {
		case result.Table() != nil:
			for i, column := range result.Table().Columns() {
				output[result.Table().Names()[i]] = column.Type().String()
			}
		case result.IsScalar():
			output["return"] = result.Type().String()
		default:
			output["return"] = result.Form().String()
		}
	}
	return toJSONValue(c, map[string]map[string]string{"input": input, "output": output}), nil
}
