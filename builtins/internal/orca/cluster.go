package orca

import (
	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
)

func (a metadataAPI) listClusterBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "getClusterWorkers", Fn: a.listClusterWorkers,
			Doc: "The live workers of the cluster, with the graphs that each runs and the partitions that it runs for others.", Returns: types.TableResult},
	}
}

func (a metadataAPI) listClusterWorkers(c *interp.Call) (value.Value, error) {
	worker, err := a.getCluster()
	c.Abort(err)
	graphs := a.selectGraphs(c)
	r := report.New(c, "name STRING, id STRING, graphs STRING, partitions INT, logPosition LONG")
	for _, m := range worker.Members() {
		names := []string{}
		for _, g := range graphs {
			if info := g.Info(); info.Status != graph.Destroyed && g.Replicated() && worker.OwnerID(info.Name) == m.ID {
				names = append(names, info.Name)
			}
		}
		r.Add(toStringValue(m.Name), toStringValue(m.ID), toJSONValue(c, names), toLongValue(m.Partitions), toLongValue(int64(m.Applied)))
	}
	return r.Value(), nil
}
