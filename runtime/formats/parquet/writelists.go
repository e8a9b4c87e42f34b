package parquet

import (
	pq "github.com/parquet-go/parquet-go"

	"github.com/dosh-db/dosh/runtime/value"
)

// maxListDepth bounds the nesting that is written as lists, and so ends the search in a cyclic tuple.
const maxListDepth = 32

// columnLayout describes how a column is stored: elements of one type inside depth nested lists.
type columnLayout struct {
	element value.Type
	depth   int
}

// inferLayout returns the layout of a column. An ANY column is a list if inferLists is set and its cells are NULL or
// vectors of one type, or tuples of such cells.
func inferLayout(column *value.Vector, inferLists bool) columnLayout {
	t := column.Type()
	if t.IsArray() {
		return columnLayout{element: t.Elem(), depth: 1}
	}
	if t == value.Any && inferLists {
		var s layoutInference
		if s.addCells(column.Values(), 1) && s.depth > 0 && s.depth >= s.minDepth {
			return s.columnLayout
		}
	}
	return columnLayout{element: t}
}

// layoutInference finds the layout that all cells of an ANY column share.
type layoutInference struct {
	columnLayout
	// minDepth is the depth that the tuples need.
	minDepth int
}

// addCells reports whether cells, which are lists at depth, are consistent with the previous cells.
func (s *layoutInference) addCells(cells []value.Value, depth int) bool {
	for _, cell := range cells {
		s.minDepth = max(s.minDepth, depth)
		switch {
		case cell.IsVoid():
		case cell.Form() != value.FormVector || cell.Type().IsArray() || depth > maxListDepth:
			return false
		case cell.IsTuple():
			if !s.addCells(cell.Vector().Values(), depth+1) {
				return false
			}
		case !s.addVector(cell.Vector().Type(), depth):
			return false
		}
	}
	return true
}

func (s *layoutInference) addVector(element value.Type, depth int) bool {
	switch {
	case s.depth == 0:
		s.columnLayout = columnLayout{element: element, depth: depth}
	case min(element, s.element) == value.Symbol && max(element, s.element) == value.String:
		s.element = value.String
	case element != s.element:
		return false
	}
	return depth == s.depth
}

func (s columnLayout) buildNode() (pq.Node, error) {
	node, err := buildLeafNode(s.element)
	if err != nil {
		return nil, err
	}
	for range s.depth {
		node = pq.List(pq.Optional(node))
	}
	return pq.Optional(node), nil
}

// appendLists appends lists that are inside outer other lists, in a column of depth nested lists.
// Each list adds two definition levels: one for not being null, and one for having an element.
func appendLists(out []pq.Value, lists []value.Value, column, outer, depth int) (_ []pq.Value, err error) {
	for _, list := range lists {
		first := len(out)
		switch elements := list.Vector(); {
		case elements == nil:
			out = append(out, pq.NullValue().Level(0, 2*outer, column))
		case elements.Len() == 0:
			out = append(out, pq.NullValue().Level(0, 2*outer+1, column))
		case outer+1 < depth:
			out, err = appendLists(out, elements.Values(), column, outer+1, depth)
		default:
			out, err = appendValues(out, elements, valueLevels{column: column, repetition: depth, definition: 2*depth + 1})
		}
		if err != nil {
			return nil, err
		}
		out[first] = out[first].Level(outer, out[first].DefinitionLevel(), column)
	}
	return out, nil
}
