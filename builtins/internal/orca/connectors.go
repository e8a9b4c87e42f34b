package orca

import (
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func listConnectorBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{
			Name: "StreamGraph::connectorSource", Params: "graph, name, address, colNames, colTypes, [options], [retentionMinutes]",
			Doc: "Reads an address of a registered connector through the durable stream table name. Invalid input goes to name_errors.",
			Fn:  addConnectorSource, Traits: interp.Effect, Returns: types.ScalarResult(value.Resource),
		},
		declareStage("connectorSink", "address, [options]", "Writes each row once to an address of a registered connector.",
			func(c *interp.Call, g *Graph, input int) int {
				return g.ExternalSink(input, readAddress(c, 1), readConnectorOptions(c, 2))
			}),
	}
}

func addConnectorSource(c *interp.Call) (value.Value, error) {
	return GraphArg(c).AddConnectorSource(c, ReadSchema(c, 3), ReadRetention(c, 6), readAddress(c, 2), readConnectorOptions(c, 5)), nil
}

func readAddress(c *interp.Call, index int) string {
	address := c.Text(index)
	if !strings.Contains(address, "://") {
		c.Abort(c.BadArg(index, "of the form scheme://path"))
	}
	return address
}

// readConnectorOptions returns a copy of the dictionary at index, or NULL if it is absent.
func readConnectorOptions(c *interp.Call, index int) value.Value {
	if !c.Has(index) {
		return value.Null()
	}
	return c.Dict(index).Copy().Value()
}
