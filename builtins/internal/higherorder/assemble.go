package higherorder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// assembleRule determines how the results of many calls are combined into one value. The numbers are DolphinDB's.
type assembleRule int

const (
	assembleByForm     assembleRule = iota // scalars form a vector, vectors a matrix, dictionaries a table
	assembleConsistent                     // as assembleByForm, after converting each result to the type of the first
	assembleTuple
	assembleNoMatrix // as assembleByForm, but vectors form a tuple
)

const assembleRuleParams = "[assembleRule='D'], [consistent=false]"

// readAssembleRule reads the parameters of assembleRuleParams, which start at index i.
func readAssembleRule(c *interp.Call, i int) assembleRule {
	const letters = "DCUK"
	switch x := c.Arg(i); {
	case c.Has(i + 1):
		if c.Bool(i + 1) {
			return assembleConsistent
		}
		return assembleByForm
	case x.IsVoid():
		return assembleByForm
	case x.Type().IsText() || x.Type() == value.Char && x.Long() > int64(assembleNoMatrix):
		return assembleRule(strings.Index(letters, c.Choice(i, "D", "C", "U", "K")))
	}
	r := assembleRule(c.Int(i))
	if r < assembleByForm || r > assembleNoMatrix {
		c.Abort(c.BadArg(i, `"D", "C", "U", "K" or 0 to 3`))
	}
	return r
}

// assemble combines results, and takes ownership of the slice.
func (r assembleRule) assemble(results []value.Value) (value.Value, error) {
	if r == assembleTuple || len(results) == 0 {
		return value.Tuple(results...).Value(), nil
	}
	if r == assembleConsistent {
		if err := conformResults(results); err != nil {
			return value.Null(), err
		}
	}
	switch first := results[0]; {
	case first.Dict() != nil:
		if table, err := grouped.RecordsToTable(results); err == nil {
			return table.Value(), nil
		}
	case !slices.ContainsFunc(results, func(x value.Value) bool { return !x.IsVoid() }):
		return value.Null(), nil // the calls were made for their side effects
	case first.Form() == value.FormVector && r != assembleNoMatrix:
		if m := tryBuildMatrix(results); m != nil {
			return m.Value(), nil
		}
	}
	return value.Pack(results).Value(), nil
}

// conformResults converts results to the type and shape of the first non-NULL result.
func conformResults(results []value.Value) (err error) {
	first := results[max(slices.IndexFunc(results, func(x value.Value) bool { return !x.IsVoid() }), 0)]
	if first.Type().Storage() == value.StoreValue || !first.IsScalar() && first.Form() != value.FormVector {
		return nil
	}
	for i, result := range results {
		if result.IsScalar() && !first.IsScalar() {
			result = value.Repeat(result, first.Len()).Value()
		}
		if result.Form() != first.Form() || result.Len() != first.Len() {
			return fmt.Errorf("result %d is %s of size %d, which differs from the first result", i, value.Describe(result), result.Len())
		}
		if results[i], err = value.Cast(result, first.Type()); err != nil {
			return fmt.Errorf("result %d cannot be converted to the type of the first: %w", i, err)
		}
	}
	return nil
}

// tryBuildMatrix returns the matrix of results that are vectors of equal length and compatible type, or nil.
func tryBuildMatrix(results []value.Value) *value.Matrix {
	columns := make([]*value.Vector, len(results))
	for i, result := range results {
		if result.Form() != value.FormVector || result.Len() == 0 {
			return nil
		}
		columns[i] = result.Vector()
	}
	m, _ := grouped.NewMatrix(columns, columns[0].Len()) // after an error the caller builds a tuple
	return m
}

// itemSource is what a higher-order function iterates over: a vector's elements, a matrix's columns, a table's rows or
// a dictionary's values. A scalar is repeated.
type itemSource struct {
	source value.Value
	count  int
	itemAt func(i int) value.Value
	// keys is set for a dictionary.
	keys *value.Vector
}

// snapshotItems returns the current items of x, unaffected by later modifications. They may be read from several goroutines.
func snapshotItems(c *interp.Call, x value.Value) itemSource {
	switch {
	case interp.IsTable(x):
		t, err := c.Snapshot(x)
		c.Abort(err)
		t = t.Snapshot()
		return itemSource{source: t.Value(), count: t.Len(), itemAt: func(i int) value.Value { return t.Row(i).Value() }}
	case x.IsScalar():
		return itemSource{source: x, count: 1, itemAt: func(int) value.Value { return x }}
	case x.Matrix() != nil:
		m := x.WithElements(x.Elements().Copy()).Matrix()
		return itemSource{source: m.Value(), count: m.Cols, itemAt: func(i int) value.Value { return m.Column(i).Value() }}
	case x.Dict() != nil:
		keys, values := x.Dict().Entries()
		return itemSource{source: x, count: keys.Len(), itemAt: values.At, keys: keys}
	default:
		v := value.AsVector(x).Copy()
		return itemSource{source: v.Value(), count: v.Len(), itemAt: v.At}
	}
}

// labels returns the labels of the items for one axis of a matrix, or nil.
func (it itemSource) labels() *value.Vector {
	v := it.source.Vector()
	switch {
	case it.source.Matrix() != nil:
		return it.source.Matrix().ColLabels
	case v == nil:
		return nil
	case v.Type().Storage() != value.StoreValue:
		return v
	}
	names := make([]string, v.Len())
	for i, item := range v.Values() {
		fn, ok := value.As[interp.Function](item)
		if !ok {
			return nil
		}
		names[i] = fn.FuncName()
	}
	return value.OfStrings(value.String, names)
}

// assemble combines one result for each item. A dictionary keeps its keys and a matrix its labels. If useLabels is set,
// a vector's elements label the columns.
func (it itemSource) assemble(r assembleRule, results []value.Value, useLabels bool) (value.Value, error) {
	if it.keys != nil && r != assembleTuple {
		return it.source.Dict().Like(it.keys, value.Pack(results)).Value(), nil
	}
	out, err := r.assemble(results)
	if m := out.Matrix(); m != nil && m.Cols == it.count {
		sourceMatrix := it.source.Matrix()
		if useLabels || sourceMatrix != nil {
			m.ColLabels = it.labels()
		}
		if sourceMatrix != nil && sourceMatrix.Rows == m.Rows {
			m.RowLabels, m.Indexing = sourceMatrix.RowLabels, sourceMatrix.Indexing
		}
	}
	return out, err
}
