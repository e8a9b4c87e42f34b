package database

import (
	"slices"
	"sort"
	"strings"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

// columnBounds is the minimum and maximum of a column in some rows. NULL sorts first.
type columnBounds struct {
	column int
	lo, hi value.Value
}

// selectBoundedColumns returns the indexes of the columns whose bounds each file records.
func (d *Definition) selectBoundedColumns() []int {
	const maxColumns = 8
	columns := slices.Clone(d.partitionIndexes)
	add := func(index int) {
		if len(columns) < maxColumns && !slices.Contains(columns, index) {
			columns = append(columns, index)
		}
	}
	for _, index := range d.sortIndexes {
		add(index)
	}
	for index, t := range d.Schema.Types {
		if t.IsTemporal() || t.IsInteger() || t == value.Symbol {
			add(index)
		}
	}
	return columns
}

func computeBounds(rows *value.Table, columns []int) (bounds []columnBounds) {
	for _, index := range columns {
		switch v := rows.Columns()[index]; {
		case v.Type().IsText():
			texts := v.Strings()
			bounds = append(bounds, columnBounds{index, value.NewString(strings.Clone(slices.Min(texts))), value.NewString(strings.Clone(slices.Max(texts)))})
		case v.Type().IsTemporal() || v.Type().IsInteger():
			counts := v.Counts()
			bounds = append(bounds, columnBounds{index, value.NewCounted(v.Type(), slices.Min(counts)), value.NewCounted(v.Type(), slices.Max(counts))})
		}
	}
	return bounds
}

// mergeBounds returns the union of two lists of bounds. It modifies other.
func mergeBounds(bounds, other []columnBounds) []columnBounds {
	for i, b := range bounds {
		if value.Compare(b.lo, other[i].lo) < 0 {
			other[i].lo = b.lo
		}
		if value.Compare(b.hi, other[i].hi) > 0 {
			other[i].hi = b.hi
		}
	}
	return other
}

func findBounds(bounds []columnBounds, column int) (columnBounds, bool) {
	index := slices.IndexFunc(bounds, func(b columnBounds) bool { return b.column == column })
	if index < 0 {
		return columnBounds{}, false
	}
	return bounds[index], true
}

// pruner selects the partitions and files that may hold rows matching some conditions. It is conservative: it has false
// positives, but no false negatives.
type pruner struct {
	// conditions are those that can be evaluated on bounds. The values of an in condition are sorted.
	conditions []query.Condition
	// keys holds, for each level, the partitions that an equality condition allows, or nil for all.
	keys []map[string]bool
}

func newPruner(def *Definition, levels []Level, where []query.Condition) pruner {
	f := pruner{keys: make([]map[string]bool, len(def.partitionIndexes))}
	for _, c := range where {
		if c.Column >= len(def.Schema.Types) || c.Op == "!=" {
			continue
		}
		t, values := def.Schema.Types[c.Column], value.AsVector(c.Value)
		if level := slices.Index(def.partitionIndexes, c.Column); level >= 0 && c.Function == "" && (c.Op == "==" || c.Op == "in") {
			if keys := findMatchingKeys(levels[level], t, values); keys != nil {
				f.keys[level] = keys
			}
		}
		sample, ok := applyMonotonic(c.Function, value.NewCounted(t, 0))
		if c.Function != "" {
			t = sample.Type()
		}
		if c.Op == "in" && ok && isEqualityCompatible(t, values.Type()) {
			c.Value = values.Take(kernel.OrderBy(values)).Value()
		} else if c.Op == "in" || !ok || !isOrderCompatible(t, values.Type()) {
			continue
		}
		f.conditions = append(f.conditions, c)
	}
	return f
}

// isEqualityCompatible reports whether values of two types are equal exactly when they compare as equal.
func isEqualityCompatible(a, b value.Type) bool {
	return a == b || a.IsText() && b.IsText() || a.IsInteger() && b.IsInteger()
}

// isOrderCompatible reports whether comparing a column with a constant is monotonic in the column.
func isOrderCompatible(column, constant value.Type) bool {
	return isEqualityCompatible(column, constant) || column.IsInteger() && constant.IsNumeric() ||
		column.HasDate() && constant.HasDate() || column.IsTimeOfDay() && constant.IsTimeOfDay()
}

// findMatchingKeys returns the partitions of a level in which a column of type t can equal one of values, or nil for all.
func findMatchingKeys(l Level, t value.Type, values *value.Vector) map[string]bool {
	if !isEqualityCompatible(t, values.Type()) {
		return nil
	}
	values, err := value.CoerceVector(values, t)
	if err == nil {
		values, err = l.computeKeys(values)
	}
	if err != nil {
		return nil
	}
	keys := map[string]bool{}
	for _, x := range values.Values() {
		keys[partitionKey{x}.id()] = true
	}
	return keys
}

// applyMonotonic applies the named date function to x, and reports whether it is one that preserves order.
func applyMonotonic(name string, x value.Value) (value.Value, bool) {
	if name == "" {
		return x, true
	}
	to, isCast := value.TypeNamed(strings.ToUpper(name))
	if name == "year" {
		to, isCast = value.Month, true
	}
	if !isCast || !to.HasDate() || !x.Type().HasDate() {
		return x, false
	}
	y, err := value.Cast(x, to)
	// An out-of-range value becomes NULL, which breaks the order.
	if err != nil || y.IsNull() {
		return y, false
	}
	if name == "year" {
		return value.NewInt(int(value.FloorDiv(y.Long(), 12))), true
	}
	return y, true
}

func (f pruner) allowsKey(k partitionKey) bool {
	for level, keys := range f.keys[:len(k)] {
		if keys != nil && !keys[k[level:level+1].id()] {
			return false
		}
	}
	return true
}

// allowsBounds evaluates the conditions on onlyColumns, or all conditions if that is nil.
func (f pruner) allowsBounds(bounds []columnBounds, onlyColumns []int) bool {
	for _, c := range f.conditions {
		b, known := findBounds(bounds, c.Column)
		if !known || onlyColumns != nil && !slices.Contains(onlyColumns, c.Column) {
			continue
		}
		lo, loKnown := applyMonotonic(c.Function, b.lo)
		hi, hiKnown := applyMonotonic(c.Function, b.hi)
		if loKnown && hiKnown && !mayMatch(c, lo, hi) {
			return false
		}
	}
	return true
}

func mayMatch(c query.Condition, lo, hi value.Value) bool {
	holds := func(op kernel.Op, x value.Value) bool {
		result, err := kernel.Binary(op, x, c.Value)
		return err != nil || result.Long() != 0
	}
	switch c.Op {
	case "<":
		return holds(kernel.Lt, lo)
	case "<=":
		return holds(kernel.Le, lo)
	case ">":
		return holds(kernel.Gt, hi)
	case ">=":
		return holds(kernel.Ge, hi)
	case "==":
		return holds(kernel.Le, lo) && holds(kernel.Ge, hi)
	}
	values := c.Value.Vector()
	index := sort.Search(values.Len(), func(i int) bool { return value.Compare(values.At(i), lo) >= 0 })
	return index < values.Len() && value.Compare(values.At(index), hi) <= 0
}

// prune returns the files of a partition that may hold matching rows, and whether its write buffer may.
func (f pruner) prune(def *Definition, p *partition) (files []*dataFile, includeBuffer bool) {
	if !f.allowsKey(p.key) {
		return nil, false
	}
	// A row that fails a condition may supersede a duplicate that matches it, unless the condition is on a sort column.
	var onlyColumns []int
	if def.Keep != KeepAll {
		onlyColumns = def.sortIndexes
		mayMatchFile := func(file *dataFile) bool { return f.allowsBounds(file.bounds, nil) }
		if !slices.ContainsFunc(p.files, mayMatchFile) && (p.buffer.Len() == 0 || !f.allowsBounds(p.bufferBounds, nil)) {
			return nil, false
		}
	}
	for _, file := range p.files {
		if f.allowsBounds(file.bounds, onlyColumns) {
			files = append(files, file)
		}
	}
	return files, p.buffer.Len() > 0 && f.allowsBounds(p.bufferBounds, onlyColumns)
}
