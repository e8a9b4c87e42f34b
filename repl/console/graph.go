package console

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/value"
)

// topology is the part of getStreamGraphInfo's JSON that the diagram needs.
type topology struct {
	Version int
	Nodes   []struct{ Properties struct{ Type, Name string } }
	Edges   []struct{ InNodeID, OutNodeID int }
}

// diagramLine is a line of a diagram. Its node is -1 if it refers to a node that is drawn on another line.
type diagramLine struct {
	text string
	node int
}

func (t topology) formatTitle(node int) string {
	p := t.Nodes[node].Properties
	if strings.HasPrefix(p.Name, p.Type) {
		return p.Name
	}
	if strings.Contains(p.Name, ".orca_") {
		p.Name = shortName(p.Name)
	}
	return p.Type + " " + p.Name
}

// drawDiagram draws the graph downward from each source. A chain stays in one column, and a node with several inputs
// appears under the first.
func (t topology) drawDiagram() []diagramLine {
	outputs, parents := map[int][]int{}, map[int]int{}
	for _, edge := range t.Edges {
		outputs[edge.InNodeID] = append(outputs[edge.InNodeID], edge.OutNodeID)
		if _, ok := parents[edge.OutNodeID]; !ok {
			parents[edge.OutNodeID] = edge.InNodeID
		}
	}
	var lines []diagramLine
	drawn := map[int]bool{}
	var draw func(node, from int, prefix, childPrefix string)
	draw = func(node, from int, prefix, childPrefix string) {
		if from >= 0 && (parents[node] != from || drawn[node]) {
			lines = append(lines, diagramLine{prefix + "↳ into " + t.formatTitle(node), -1})
			return
		}
		marker := "▼ "
		if drawn[node] = true; from < 0 {
			marker = "● "
		} else if len(outputs[node]) == 0 {
			marker = "■ "
		}
		lines = append(lines, diagramLine{prefix + marker + t.formatTitle(node), node})
		for i, next := range outputs[node] {
			switch {
			case len(outputs[node]) == 1:
				draw(next, node, childPrefix, childPrefix)
			case i < len(outputs[node])-1:
				draw(next, node, childPrefix+"├─", childPrefix+"│ ")
			default:
				draw(next, node, childPrefix+"└─", childPrefix+"  ")
			}
		}
	}
	for node := range t.Nodes {
		if _, hasInput := parents[node]; !hasInput {
			draw(node, -1, "", "")
		}
	}
	return lines
}

// graphView renders one graph repeatedly, and computes rates between frames.
type graphView struct {
	name      string
	rowsOut   []int64
	sampledAt time.Time
}

func (v *graphView) render(ctx context.Context, c *console) ([]string, error) {
	stats, err := c.queryTable(ctx, "getStreamGraphStat("+quoteString(v.name)+")")
	if err != nil {
		return nil, err
	}
	info, err := c.queryTable(ctx, "getStreamGraphInfo("+quoteString(v.name)+")")
	if err != nil || info.Len() == 0 {
		return nil, err
	}
	var graph topology
	var meta struct{ Status, Reason string }
	if err := json.Unmarshal([]byte(cellText(info, "graph", 0)), &graph); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(cellText(info, "meta", 0)), &meta); err != nil {
		return nil, err
	}
	viewport := c.screen.Viewport()
	lines := []string{viewport.ApplyStyle(display.Bold, display.Truncate(fmt.Sprintf("%s: %s, version %d", cellText(info, "fqn", 0), meta.Status, graph.Version), viewport.Width-1))}
	if meta.Reason != "" {
		lines = append(lines, viewport.ApplyStyle(display.Red, display.Truncate(meta.Reason, viewport.Width-1)))
	}
	return append(lines, v.formatStats(viewport, graph.drawDiagram(), stats)...), nil
}

func (v *graphView) formatStats(viewport display.Viewport, diagram []diagramLine, stats *value.Table) []string {
	rowsOut, elapsed := slices.Clone(stats.Column("rowsOut").Longs()), time.Since(v.sampledAt).Seconds()
	rows := [][]string{{"", "rows in", "rows out", "rows/s", "lag", "late"}}
	for _, line := range diagram {
		row := []string{display.EscapeLine(line.text), "", "", "", "", ""}
		if line.node >= 0 && line.node < stats.Len() {
			formatCount := func(column string) string { return humanize.Comma(stats.Column(column).At(line.node).Long()) }
			row = []string{row[0], formatCount("rowsIn"), formatCount("rowsOut"), "", formatCount("lag"), formatCount("lateRows")}
			if len(v.rowsOut) == len(rowsOut) {
				row[3] = humanize.Comma(int64(float64(max(rowsOut[line.node]-v.rowsOut[line.node], 0)) / elapsed))
			}
		}
		rows = append(rows, row)
	}
	v.rowsOut, v.sampledAt = rowsOut, time.Now()
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(text))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		var counts string
		for j := 1; j < len(row); j++ {
			counts += runewidth.FillLeft(row[j], widths[j]+2)
		}
		titleWidth := max(min(widths[0], viewport.Width-1-len(counts)), 12)
		lines[i] = display.Truncate(strings.TrimRight(runewidth.FillRight(display.Truncate(row[0], titleWidth), titleWidth)+counts, " "), viewport.Width-1)
	}
	lines[0] = viewport.ApplyStyle(display.Faint, lines[0])
	return lines
}

func (c *console) watchGraph(ctx context.Context, name string) error {
	if name == "" {
		graphs, err := c.queryTable(ctx, `select fqn from getStreamGraphMeta() where status != "destroyed"`)
		if err != nil || graphs.Len() != 1 {
			return c.printGraphs(ctx, "")
		}
		name = cellText(graphs, "fqn", 0)
	}
	view := graphView{name: name}
	var latest []string
	err := c.runLiveView(ctx, func(ctx context.Context) error {
		lines, err := view.render(ctx, c)
		if err != nil {
			return err
		}
		viewport := c.screen.Viewport()
		shown := slices.Clone(lines[:min(len(lines), max(viewport.Height-2, 1))])
		c.screen.SetStatus(append(shown, viewport.ApplyStyle(display.Faint, display.Truncate("press any key to stop", viewport.Width-1)))...)
		latest = lines
		return nil
	})
	c.screen.PrintLines(latest...)
	return err
}
