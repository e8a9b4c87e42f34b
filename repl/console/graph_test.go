package console

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestDiagramOfForkAndJoin(t *testing.T) {
	var graph topology
	err := json.Unmarshal([]byte(`{"nodes": [
		{"properties": {"type": "source", "name": "c.orca_table.trades"}}, {"properties": {"type": "source", "name": "quotes"}},
		{"properties": {"type": "map", "name": "map1"}}, {"properties": {"type": "join", "name": "priced"}},
		{"properties": {"type": "sink", "name": "out"}}, {"properties": {"type": "sink", "name": "raw"}}],
	"edges": [{"inNodeId": 0, "outNodeId": 2}, {"inNodeId": 2, "outNodeId": 3}, {"inNodeId": 1, "outNodeId": 3},
		{"inNodeId": 3, "outNodeId": 4}, {"inNodeId": 0, "outNodeId": 5}]}`), &graph)
	if err != nil {
		t.Fatal(err)
	}
	var actual strings.Builder
	for _, line := range graph.drawDiagram() {
		actual.WriteString("\n" + line.text)
	}
	const expected = `
● source trades
├─▼ map1
│ ▼ join priced
│ ■ sink out
└─■ sink raw
● source quotes
↳ into join priced`
	if actual.String() != expected {
		t.Errorf("actual%s\nexpected%s", actual.String(), expected)
	}
}
