package lang

import "fmt"

// maxDepth is the maximum height of a tree, so that a traversal may recurse.
const maxDepth = 5000

const tooDeepMessage = "expression is too deeply nested or too long; split it into several statements"

// sizeLimiter limits the depth and node count of the tree of one source.
type sizeLimiter struct {
	// depth is the current recursion depth of parseBinary.
	depth          int
	remainingNodes int
}

// checkSize rejects a tree that is too deep to traverse, or that has too many nodes because chained comparisons share
// their middle operands.
func (s *sizeLimiter) checkSize(n Node, depth int) {
	if s.remainingNodes--; depth > maxDepth || s.remainingNodes < 0 {
		failAt(n, tooDeepMessage)
	}
	visitChildren(n, func(child Node) { s.checkSize(child, depth+1) })
}

// maxBuiltNodes bounds a tree that was built at run time. One that uses a subtree
// twice at each level is small in memory, but exponential to walk.
const maxBuiltNodes = 1 << 22

var errTreeTooLarge = fmt.Errorf("the code is nested more than %d levels deep, or has more than %d nodes", maxDepth, maxBuiltNodes)

// MeasureHeight returns the number of levels of a tree, or an error if it is too large to walk.
func MeasureHeight(root Node) (int, error) {
	var depth, height, nodeCount int
	var visit func(Node)
	visit = func(n Node) {
		depth++
		nodeCount++
		if height = max(height, depth); height <= maxDepth+1 && nodeCount <= maxBuiltNodes {
			visitChildren(n, visit)
		}
		depth--
	}
	if visit(root); height > maxDepth+1 || nodeCount > maxBuiltNodes {
		return height, errTreeTooLarge
	}
	return height, nil
}
