package graph

import (
	"fmt"
	"slices"
	"strings"
)

// nodeIdentity identifies an unnamed engine. It excludes parameters and stateless nodes, so that it survives changes to them.
type nodeIdentity struct {
	family      string // the kind and the sources
	depth       int    // among that kind on the path from the sources, from 1
	branchIndex int    // among engines on other branches with the same family and depth, from 1
}

func (id nodeIdentity) String() string {
	if id.branchIndex > 1 {
		return fmt.Sprintf("%s#%d.%d", id.family, id.depth, id.branchIndex)
	}
	return fmt.Sprintf("%s#%d", id.family, id.depth)
}

// computeIdentities returns the identity of each node that can hold state, and the zero one for the rest.
func (d *Definition) computeIdentities() []nodeIdentity {
	ids := make([]nodeIdentity, len(d.Nodes))
	depths := make([]map[string]int, len(d.Nodes))
	branchCounts := map[nodeIdentity]int{}
	for i := range d.Nodes {
		n := &d.Nodes[i]
		depths[i] = map[string]int{}
		for _, input := range n.Inputs {
			for kind, depth := range depths[input] {
				depths[i][kind] = max(depths[i][kind], depth)
			}
		}
		if n.Stateless || !n.IsEngine() && n.Op != OpFunction {
			continue
		}
		var sources []string
		for _, source := range d.findSources(i) {
			sources = append(sources, ShortName(d.Nodes[source].Name))
		}
		slices.Sort(sources)
		depths[i][n.Type()]++
		id := nodeIdentity{family: n.Type() + "(" + strings.Join(slices.Compact(sources), ",") + ")", depth: depths[i][n.Type()]}
		branchCounts[id]++
		id.branchIndex = branchCounts[id]
		ids[i] = id
	}
	return ids
}

// Labels returns the display name of each node.
func (d *Definition) Labels() []string {
	labels := make([]string, len(d.Nodes))
	for i, id := range d.computeIdentities() {
		switch n := &d.Nodes[i]; {
		case n.Op == OpExternal:
			labels[i] = n.Name
		case n.Name != "":
			labels[i] = ShortName(n.Name)
		case id.depth > 0:
			labels[i] = id.String()
		default:
			labels[i] = n.Type()
		}
	}
	return labels
}

// nodeMatching maps each node of a new version to the old node whose saved state it inherits.
type nodeMatching struct {
	oldIndexes  []int  // for each new node: an old node, or -1
	isMatched   []bool // for each old node
	isAmbiguous []bool // for each old node: more than one new engine could match

	old, next                 *Definition
	oldIDs, nextIDs           []nodeIdentity
	oldLineages, nextLineages []lineage
}

func matchNodes(old, next *Definition) *nodeMatching {
	m := &nodeMatching{
		oldIndexes: slices.Repeat([]int{-1}, len(next.Nodes)), isMatched: make([]bool, len(old.Nodes)), isAmbiguous: make([]bool, len(old.Nodes)),
		old: old, next: next, oldIDs: old.computeIdentities(), nextIDs: next.computeIdentities(), oldLineages: old.computeLineages(), nextLineages: next.computeLineages(),
	}
	if old == next {
		for i := range m.oldIndexes {
			m.pairNodes(i, i)
		}
		return m
	}
	for i, n := range next.Nodes {
		if index := old.FindEngine(n.Name); n.IsEngine() && n.Name != "" && index >= 0 {
			m.pairNodes(index, i)
		}
	}
	var families []string
	for i, id := range m.oldIDs {
		if id.depth > 0 && old.Nodes[i].Name == "" && !slices.Contains(families, id.family) {
			families = append(families, id.family)
			m.matchFamily(id.family)
		}
	}
	return m
}

func (m *nodeMatching) pairNodes(old, next int) { m.oldIndexes[next], m.isMatched[old] = old, true }

// listUnpaired returns the unpaired old unnamed engines of a family, and its unpaired new engines.
func (m *nodeMatching) listUnpaired(family string) (oldCandidates, nextCandidates []int) {
	for i, id := range m.oldIDs {
		if id.family == family && !m.isMatched[i] && m.old.Nodes[i].Name == "" {
			oldCandidates = append(oldCandidates, i)
		}
	}
	for i, id := range m.nextIDs {
		if id.family == family && m.oldIndexes[i] < 0 {
			nextCandidates = append(nextCandidates, i)
		}
	}
	return oldCandidates, nextCandidates
}

func (m *nodeMatching) matchFamily(family string) {
	// An engine with the same arguments and input is the same, regardless of its position and consumers.
	for _, sameSinks := range []bool{true, false} {
		oldCandidates, nextCandidates := m.listUnpaired(family)
		for _, o := range oldCandidates {
			index := slices.IndexFunc(nextCandidates, func(n int) bool {
				return m.oldIndexes[n] < 0 && m.oldLineages[o].inputHash == m.nextLineages[n].inputHash && m.old.Nodes[o].Digest == m.next.Nodes[n].Digest &&
					(!sameSinks || m.hasSameSinks(o, n)) && m.isBranched(o, n)
			})
			if index >= 0 {
				m.pairNodes(o, nextCandidates[index])
			}
		}
	}
	oldCandidates, nextCandidates := m.listUnpaired(family)
	hasSamePositions := slices.EqualFunc(oldCandidates, nextCandidates, func(o, n int) bool { return m.oldIDs[o] == m.nextIDs[n] })
	for _, o := range oldCandidates {
		if n := m.findMatchingNode(o, oldCandidates, nextCandidates, hasSamePositions); n >= 0 {
			m.pairNodes(o, n)
		}
	}
	// The remaining engines have changed their arguments, so they can match only by position.
	oldCandidates, nextCandidates = m.listUnpaired(family)
	if len(oldCandidates) == 0 {
		return
	}
	if len(nextCandidates) > 0 && m.canMatchByPosition(oldCandidates, nextCandidates) {
		for i, o := range oldCandidates {
			m.pairNodes(o, nextCandidates[i])
		}
		return
	}
	for _, o := range oldCandidates {
		m.isAmbiguous[o] = slices.ContainsFunc(nextCandidates, func(n int) bool { return m.next.Nodes[n].Name == "" })
	}
}

// isBranched reports whether either engine has the same family and depth as one on another branch, so that its position
// does not identify it.
func (m *nodeMatching) isBranched(o, n int) bool {
	hasParallelBranch := func(ids []nodeIdentity, index int) bool {
		return slices.Contains(ids, nodeIdentity{ids[index].family, ids[index].depth, 2})
	}
	return hasParallelBranch(m.oldIDs, o) || hasParallelBranch(m.nextIDs, n)
}

func (m *nodeMatching) hasSameSinks(o, n int) bool {
	return slices.Equal(m.oldLineages[o].sinks, m.nextLineages[n].sinks)
}

// canMatch excludes a new engine that, on parallel branches, has neither the old one's input nor its sinks.
func (m *nodeMatching) canMatch(o, n int) bool {
	return !m.isBranched(o, n) || m.oldLineages[o].inputHash == m.nextLineages[n].inputHash || m.hasSameSinks(o, n)
}

// findMatchingNode returns the new engine that has the same arguments as an old one, or -1 if there is no unambiguous one.
func (m *nodeMatching) findMatchingNode(o int, oldCandidates, nextCandidates []int, hasSamePositions bool) int {
	digest := m.old.Nodes[o].Digest
	sameDigest := slices.DeleteFunc(slices.Clone(nextCandidates), func(n int) bool { return m.next.Nodes[n].Digest != digest || !m.canMatch(o, n) })
	hasCompetitor := slices.ContainsFunc(oldCandidates, func(r int) bool {
		return r != o && m.old.Nodes[r].Digest == digest && slices.ContainsFunc(sameDigest, func(n int) bool { return m.canMatch(r, n) })
	})
	for _, n := range sameDigest {
		hasSameIdentity, isUnique := m.oldIDs[o] == m.nextIDs[n], len(sameDigest) == 1 && !hasCompetitor
		// An engine that moved along its path gets other input, so it keeps its state only if the user names it.
		if hasSameIdentity && hasSamePositions || isUnique && (m.oldIDs[o].depth == m.nextIDs[n].depth || m.next.Nodes[n].Name != "") {
			return n
		}
	}
	return -1
}

// canMatchByPosition reports whether the engines have the same topological positions, with no two on parallel branches
// and no sign that two were swapped.
func (m *nodeMatching) canMatchByPosition(oldCandidates, nextCandidates []int) bool {
	if len(oldCandidates) != len(nextCandidates) {
		return false
	}
	for i, o := range oldCandidates {
		if m.oldIDs[o].depth != m.nextIDs[nextCandidates[i]].depth || !m.canMatch(o, nextCandidates[i]) {
			return false
		}
		for j, other := range oldCandidates {
			if j != i && (m.oldIDs[other].depth == m.oldIDs[o].depth || m.old.Nodes[other].Digest == m.next.Nodes[nextCandidates[i]].Digest) {
				return false
			}
		}
	}
	return true
}
