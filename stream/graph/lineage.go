package graph

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// lineage distinguishes unnamed engines of one kind on parallel branches.
type lineage struct {
	// inputHash is a fingerprint of the nodes between the sources and the node.
	inputHash [sha256.Size]byte
	// sinks names the tables and external sinks that the node's rows reach, sorted.
	sinks []string
}

func (d *Definition) computeLineages() []lineage {
	all := make([]lineage, len(d.Nodes))
	for i, n := range d.Nodes {
		var path []byte
		if n.Op == OpSource {
			path = []byte(ShortName(n.Name))
		}
		for _, input := range n.Inputs {
			path = fmt.Appendf(path, "%x %s %s;", all[input].inputHash, d.Nodes[input].Type(), d.Nodes[input].Digest)
		}
		all[i].inputHash = sha256.Sum256(path)
	}
	for i, n := range slices.Backward(d.Nodes) {
		if n.Op == OpTable || n.Op == OpExternal {
			all[i].sinks = append(all[i].sinks, n.Name)
		}
		slices.Sort(all[i].sinks)
		all[i].sinks = slices.Compact(all[i].sinks)
		for _, input := range n.Inputs {
			all[input].sinks = append(all[input].sinks, all[i].sinks...)
		}
	}
	return all
}
