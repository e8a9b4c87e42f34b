package parquet

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/dosh-db/dosh/runtime/value"
)

// leaf is one stored column.
type leaf struct {
	logicalType
	column *pq.Column
	// listLevels has, for each enclosing list from the outermost, the definition
	// level from which that list has an element.
	listLevels []int
	// isAnnotated is set if the file's metadata gives the type that dosh wrote.
	isAnnotated bool
	// isTuple is set if the lists were written from an ANY column.
	isTuple bool
	// truncate allows times to lose precision, because the caller chose their type.
	truncate bool
	// chunkSizes has the size of the column in each row group, if it needsNullCounts.
	chunkSizes []int64
}

// getColumnType returns the type of the column if its elements have type element.
func (l leaf) getColumnType(element value.Type) value.Type {
	switch {
	case len(l.listLevels) == 0:
		return element
	case len(l.listLevels) > 1 || l.isTuple || element.IsText() || element == value.Any:
		return value.Any
	default:
		return element.ArrayOf()
	}
}

func (f *File) loadSchema() {
	elements := slices.DeleteFunc(slices.Clone(f.file.Metadata().Schema), func(e format.SchemaElement) bool { return !e.Type.Valid })
	for _, column := range f.file.Root().Columns() {
		f.addLeaves(column, []string{column.Name()}, nil, elements)
	}
	f.restoreTypes()
}

// addLeaves adds the leaves under c. The elements are those of all leaves, by column index.
func (f *File) addLeaves(c *pq.Column, path []string, listLevels []int, elements []format.SchemaElement) {
	if c.Repeated() {
		listLevels = append(slices.Clip(listLevels), c.MaxDefinitionLevel())
	}
	if c.Leaf() {
		l := leaf{logicalType: interpretColumn(c.Type(), &elements[c.Index()]), column: c, listLevels: listLevels}
		if l.needsNullCounts() {
			f.reserveHeaderSpace(&l)
		}
		f.leaves, f.names = append(f.leaves, l), append(f.names, strings.Join(path, "_"))
	}
	for _, child := range c.Columns() {
		if wrapper := len(c.Columns()) == 1 && (child.Repeated() || c.Repeated()); wrapper {
			f.addLeaves(child, path, listLevels, elements)
		} else {
			f.addLeaves(child, append(slices.Clip(path), child.Name()), listLevels, elements)
		}
	}
}

// restoreTypes makes the types in the metadata the first candidates, where they
// match what is stored: another tool may have changed the columns and kept the metadata.
func (f *File) restoreTypes() {
	var types []value.Type
	if text, _ := f.file.Lookup(typesKey); json.Unmarshal([]byte(text), &types) != nil || len(types) != len(f.leaves) {
		return
	}
	var tuples []int
	if text, found := f.file.Lookup(tuplesKey); found && json.Unmarshal([]byte(text), &tuples) != nil {
		return
	}
	for i, t := range types {
		l, element := &f.leaves[i], t.Elem()
		if !t.Valid() || !l.matchesType(element) {
			continue
		}
		l.isAnnotated, l.isTuple = true, slices.Contains(tuples, i)
		if element != l.candidates[0] {
			l.candidates = slices.Insert(l.candidates, 0, element)
		}
	}
}

// matchesType reports whether the column has the Parquet type that Write uses for t.
func (l leaf) matchesType(t value.Type) bool {
	node, err := buildLeafNode(t)
	if err != nil {
		return false
	}
	expected, actual := node.Type(), l.column.Type()
	sameLength := actual.Kind() != pq.FixedLenByteArray || expected.Length() == actual.Length()
	return expected.Kind() == actual.Kind() && sameLength && interpretType(expected).equal(l.logicalType)
}

// Schema returns the names and types of the columns. Until ResolveTypes is
// called, a type may be narrower than the one that a read returns.
func (f *File) Schema() value.Schema {
	types := make([]value.Type, len(f.leaves))
	for i, l := range f.leaves {
		types[i] = l.getColumnType(l.candidates[0])
	}
	return value.Schema{Names: f.names, Types: types}
}

// SetTargetType prepares a column for a caller that will cast it to t. Text, and times of the same kind, are decoded directly
// to t, which is cheaper or has a wider range than a cast. It must not be called during a read.
func (f *File) SetTargetType(column int, t value.Type) {
	l, element := &f.leaves[column], t.Elem()
	switch first := l.candidates[0]; {
	case first.IsText() && element.IsText():
		l.candidates = []value.Type{element}
	case first.IsTemporal() && element.IsTemporal() && element.HasDate() == first.HasDate():
		l.candidates, l.truncate = []value.Type{element}, true
	case element == value.String:
		l.candidates = []value.Type{first, value.String}
	case first.IsTemporal() && element.IsNumeric():
		// A wider candidate would change the unit of the count.
		l.candidates = l.candidates[:1]
	}
}

// ResolveTypes narrows the columns at the given indexes, or all for nil, to the type
// that a read of the whole file returns, so that every row group has that type.
// It scans the column chunks whose statistics do not decide it, and must not be
// called during a read.
func (f *File) ResolveTypes(ctx context.Context, columns []int) error {
	return f.forEachColumn(f.selectColumns(columns), func(_, column int) error {
		l := &f.leaves[column]
		for useBounds := true; len(l.candidates) > 1; l.candidates, useBounds = l.candidates[1:], false {
			err := f.checkFirstCandidate(ctx, *l, useBounds)
			if _, outOfRange := errors.AsType[*rangeError](err); !outOfRange {
				return err
			}
		}
		return nil
	})
}

// checkFirstCandidate returns a rangeError if l.candidates[0] cannot hold some value of the column.
// Bounds prove a range but not a precision, so useBounds is for the default type only.
func (f *File) checkFirstCandidate(ctx context.Context, l leaf, useBounds bool) error {
	d := decoder{leaf: l, typ: l.candidates[0]}
	if !d.canFail() {
		return nil
	}
	for group := range f.GroupCount() {
		if useBounds && d.holdsBounds(f.getChunk(l, group)) {
			continue
		}
		if _, err := f.readColumnAs(ctx, l, d.typ, group, group+1); err != nil {
			return err
		}
	}
	return nil
}

// holdsBounds reports whether the chunk has statistics, and d.typ holds their minimum and maximum.
func (d *decoder) holdsBounds(chunk *pq.FileColumnChunk) bool {
	var bounds encoding.Values
	switch minimum, maximum, ok := chunk.Bounds(); {
	case ok && minimum.Kind() == pq.Int32:
		bounds = encoding.Int32Values([]int32{minimum.Int32(), maximum.Int32()})
	case ok && minimum.Kind() == pq.Int64:
		bounds = encoding.Int64Values([]int64{minimum.Int64(), maximum.Int64()})
	default:
		return false
	}
	values, err := d.decode(bounds, 2)
	return err == nil && !containsNull(values)
}
