package engine

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// The changes and queries of the narrow engine. The names of changes are stored.
const (
	// AddReactiveMetrics takes the names of more metrics, and the metrics.
	AddReactiveMetrics = "addReactiveMetrics"
	GetReactiveMetrics = "getReactiveMetrics"
)

// narrowEngine is the reactive state engine that outputs a row for each metric.
type narrowEngine struct {
	keyedMetrics
	originList
	// carriedCount counts the leading results, which are repeated in each row and have no name.
	carriedCount int
	names        *value.Symbols
	texts        []string
	output       value.Schema
}

func newNarrowEngine(b *builder) operator {
	n := &narrowEngine{names: value.NewSymbols()}
	n.readKeys(b)
	items, names := b.readItems("metrics"), b.readTexts("metricNames")
	n.addMetrics(b, "metrics", items, nil)
	n.carriedCount = len(n.results.Names) - len(names)
	b.require(len(names) > 0 && n.carriedCount >= 0, "metricNames", "has %d elements, but there are %d metrics", len(names), len(n.results.Names))
	b.requireDistinct("metricNames", names, strings.Clone)
	for _, item := range items[:min(n.carriedCount, len(items))] {
		b.require(metric.IsRowWise(b.th, item, b.inputs[0]), "metricNames", "has no name for %s", lang.Print(item.Expr))
	}
	valueType := findCommonType(b, "metrics", value.Void, n.results.Types[n.carriedCount:])
	if declared := b.declaredTypesAfter(len(n.keys.columns) + n.carriedCount + 1); len(declared) == 1 {
		valueType = declared[0]
	}
	n.addNames(names, items[min(n.carriedCount, len(items)):])
	n.output = concatSchemas(n.keys.schema, selectColumns(n.results, makeIndexRange(n.carriedCount)),
		newColumnSchema("metricName", value.Symbol), newColumnSchema("metricValue", valueType))
	n.purge = readKeyPurge(b, "keyPurgeFilter", n.keys, n.output)
	return n
}

// findCommonType returns a type that holds the values of common and of all types.
func findCommonType(b *builder, name string, common value.Type, types []value.Type) value.Type {
	for _, t := range types {
		next, ok := value.CommonType(common, t)
		if t == common || common == value.Void {
			next, ok = t, true
		}
		b.require(ok, name, "the results share one column, but %s and %s have no common type", common, t)
		common = next
	}
	return common
}

func (n *narrowEngine) addNames(names []string, items []metric.Item) {
	n.names.Codes(names)
	for i := range names {
		text := ""
		if len(items) > 0 {
			text = lang.Print(items[min(i, len(items)-1)].Expr)
		}
		n.texts = append(n.texts, text)
	}
}

func (n *narrowEngine) outputSchema() value.Schema { return n.output }

func (n *narrowEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	columns, mask, err := n.computeMetrics(th, rows, rows.Pick(n.keys.columns))
	if err != nil {
		return nil, err
	}
	leading, size, width := len(n.keys.columns)+n.carriedCount, rows.Len(), len(n.texts)
	if err := reserveOutput(th, int64(size)*int64(width), len(n.output.Names)); err != nil {
		return nil, err
	}
	values := value.NewVector(n.output.Types[leading+1], size*width)
	for _, column := range columns[leading:] {
		if err := values.Append(column); err != nil {
			return nil, err
		}
	}
	sources, cells, codes := make([]int32, size*width), make([]int32, size*width), make([]int32, size*width)
	for row := range size {
		for m := range width {
			i := row*width + m
			sources[i], cells[i], codes[i] = int32(row), int32(m*size+row), int32(m+1)
		}
	}
	out := value.TableOf(n.output.Names, append(takeRows(columns[:leading], sources), value.OfCodes(n.names, codes), values.Take(cells)))
	if n.purge != nil {
		err = n.purgeIfDue(th, out, takeIDs(n.groups.IDs, sources))
	}
	if n.originRows = sources; err != nil || mask == nil {
		return out, err
	}
	kept := findTrueRows(mask.Take(sources))
	n.originRows = takeIDs(sources, kept)
	return out.Take(kept), nil
}

func (n *narrowEngine) applyChange(b *builder, c Change) bool {
	if c.Op != AddReactiveMetrics {
		return false
	}
	b = c.bindArguments(b, "metricNames", "metrics")
	items, names := b.readItems("metrics"), b.readTexts("metricNames")
	b.requireDistinct("metricNames", slices.Concat(n.names.Names(), names), strings.Clone)
	extended := n.keyedMetrics
	extended.addMetrics(b, "metrics", items, nil)
	added := extended.results.Types[len(n.results.Types):]
	b.require(len(added) == len(names), "metricNames", "has %d elements, but there are %d metrics", len(names), len(added))
	valueType := n.output.Types[len(n.output.Types)-1]
	b.require(findCommonType(b, "metrics", valueType, added) == valueType ||
		valueType.IsFloating(), "metrics", "the results cannot be converted to the output type %s", valueType)
	n.keyedMetrics = extended
	n.addNames(names, items)
	return true
}

func (n *narrowEngine) runQuery(op string) (value.Value, bool) {
	columns := []*value.Vector{value.Of(value.String, slices.Clone(n.names.Names()[1:])), value.Of(value.String, slices.Clone(n.texts))}
	return value.TableOf([]string{"metricName", "metricCode"}, columns).Value(), op == GetReactiveMetrics
}
