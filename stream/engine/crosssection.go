package engine

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// crossSectionalEngine holds the latest row of each key, and computes metrics over those rows when its trigger fires.
type crossSectionalEngine struct {
	input  value.Schema
	keys   *keyTable
	source timeSource
	// columns has a row for each key.
	columns []*value.Vector
	// changed lists the keys with a row since the last calculation. With lastBatchOnly, current lists those with a row
	// at the latest time.
	changed, current keySet
	// present lists the keys that have a row.
	present keySet

	// metrics is nil if the engine only keeps the table.
	metrics                    *groupMetrics
	filter                     *metric.Plan
	contexts                   *keyTable
	lastBatchOnly, changedOnly bool
	output                     value.Schema

	sectionTrigger
	th  *interp.Thread
	out outputBuffer
}

// keySet is a set of keys in insertion order.
type keySet struct {
	list     []int32
	contains []bool
}

func (s *keySet) add(keys []int32, groups int) {
	s.contains = padSlice(s.contains, groups, false)
	for _, key := range keys {
		if !s.contains[key] {
			s.contains[key], s.list = true, append(s.list, key)
		}
	}
}

func (s *keySet) clear() {
	for _, key := range s.list {
		s.contains[key] = false
	}
	s.list = s.list[:0]
}

func (s *keySet) save(e *value.Encoder) { value.EncodeSlice(e, s.list) }

func (s *keySet) load(d *value.Decoder, groups int) {
	if keys := value.DecodeSlice[int32](d); d.Require(allInRange(keys, groups), "invalid list of keys") {
		s.add(keys, groups)
	}
}

func newCrossSectionalEngine(b *builder) operator {
	input := b.inputs[0]
	c := &crossSectionalEngine{input: input, keys: readKeyTable(b, "keyColumn", input),
		contexts: readKeyTable(b, "contextByColumn", input), columns: input.Empty().Columns()}
	b.expect(c.keys.index != nil, "keyColumn", "one or more column names")
	c.source = newSystemTimeSource()
	if b.readColumns("timeColumn", input); !b.readFlag("useSystemTime", true) {
		c.source = readTimeSource(b, input)
	}
	c.readTrigger(b)
	c.lastBatchOnly, c.changedOnly = b.readFlag("lastBatchOnly", false), b.readFlag("updatedContextGroupsOnly", false)
	b.require(!c.lastBatchOnly || c.pattern == keyCount, "lastBatchOnly", "requires the triggeringPattern keyCount")
	b.require(!c.changedOnly || c.contexts.index != nil, "updatedContextGroupsOnly", "requires a contextByColumn")
	if name := "keyFilter"; b.has(name) {
		c.filter = b.compileCondition(name, []metric.Item{b.readCondition(name)}, input, metric.Options{Mode: metric.Batch, IsRepeated: true})
	}
	c.output = concatSchemas(newColumnSchema(c.source.name, c.source.typ), c.contexts.schema)
	if b.has("metrics") || b.declared.Names != nil {
		c.addMetrics(b)
	}
	return c
}

// addMetrics puts the columns of outputElapsedMicroseconds last, unless the output table has them before the metrics.
// DolphinDB's manual shows both orders.
func (c *crossSectionalEngine) addMetrics(b *builder) {
	leading, types := len(c.output.Names), b.declared.Types
	matchesAt := func(columnIndex int) bool {
		return columnIndex >= leading && columnIndex+2 <= len(types) && types[columnIndex] == value.Long && types[columnIndex+1] == value.Int
	}
	declared, isElapsedFirst := b.declaredTypesBeforeElapsed(leading), matchesAt(leading) && !matchesAt(len(types)-2)
	if isElapsedFirst {
		b.readElapsedOption(leading, true)
		declared = b.declaredTypesAfter(leading)
	}
	c.metrics = newGroupMetrics(b, b.readItems("metrics"), c.input, 0, declared, false)
	if c.output = concatSchemas(c.output, c.metrics.output); !isElapsedFirst {
		b.readElapsedOption(len(c.output.Names), true)
	}
}

// updateRows stores rows as the latest rows of their keys.
func (c *crossSectionalEngine) updateRows(rows *value.Table, keys []int32) error {
	groups := c.keys.groupCount()
	for i, column := range c.columns {
		column.Resize(groups)
		if err := column.Scatter(keys, rows.Columns()[i]); err != nil {
			return err
		}
	}
	if c.changed.add(keys, groups); c.lastBatchOnly {
		c.current.add(keys, groups)
	}
	c.present.add(keys, groups)
	return nil
}

// listMembers returns the keys whose rows form the cross section. A key whose rows were all late is not among them.
func (c *crossSectionalEngine) listMembers() []int32 {
	if c.lastBatchOnly {
		return c.current.list
	}
	return c.present.list
}

func (c *crossSectionalEngine) gatherRows(keys []int32) *value.Table {
	return value.TableOf(c.input.Names, takeRows(c.columns, keys))
}

// emitSection outputs the metrics with timestamp, if any row has arrived since the last calculation.
func (c *crossSectionalEngine) emitSection(timestamp int64) error {
	if len(c.changed.list) == 0 {
		return nil
	}
	defer c.changed.clear()
	if c.metrics == nil {
		return nil
	}
	keys, err := c.filterKeys(c.listMembers())
	if err != nil || len(keys) == 0 {
		return err
	}
	keys, g, contexts := c.groupByContext(keys)
	if len(keys) == 0 {
		return nil
	}
	input := make([]*value.Vector, len(c.columns))
	for _, columnIndex := range c.metrics.plan.NeededColumns() {
		input[columnIndex] = c.columns[columnIndex].Take(keys)
	}
	results, groupIDs, err := c.metrics.evaluate(c.th, input, len(keys), g)
	if err != nil {
		return err
	}
	timestamps := c.source.toColumn(slices.Repeat([]int64{timestamp}, len(groupIDs)))
	return c.out.appendRows(c.th, value.TableOf(c.output.Names, slices.Concat([]*value.Vector{timestamps}, takeRows(contexts, groupIDs), results)))
}

func (c *crossSectionalEngine) filterKeys(keys []int32) ([]int32, error) {
	if c.filter == nil {
		return keys, nil
	}
	masks, err := c.filter.Eval(c.th, c.gatherRows(keys), kernel.Single())
	if err != nil {
		return nil, err
	}
	return takeIDs(keys, findTrueRows(masks[0].ExpandToRows(kernel.Single(), len(keys)))), nil
}

// groupByContext groups keys by contextByColumn. It returns the keys to calculate, their groups and the context columns.
func (c *crossSectionalEngine) groupByContext(keys []int32) ([]int32, kernel.Groups, []*value.Vector) {
	if c.contexts.index == nil {
		return keys, kernel.Single(), nil
	}
	groupKeys := func() (*value.KeyIndex, []int32) {
		columns := make([]*value.Vector, len(c.contexts.columns))
		for i, columnIndex := range c.contexts.columns {
			columns[i] = c.columns[columnIndex].Take(keys)
		}
		return value.Group(columns...)
	}
	index, ids := groupKeys()
	if c.changedOnly {
		isChanged, kept := make([]bool, index.Len()), []int32{}
		for i, key := range keys {
			isChanged[ids[i]] = isChanged[ids[i]] || int(key) < len(c.changed.contains) && c.changed.contains[key]
		}
		for i, key := range keys {
			if isChanged[ids[i]] {
				kept = append(kept, key)
			}
		}
		keys = kept
		index, ids = groupKeys()
	}
	return keys, kernel.Groups{IDs: ids, Count: index.Len()}, index.Keys()
}

func (c *crossSectionalEngine) outputSchema() value.Schema { return c.output }

func (c *crossSectionalEngine) runQuery(op string) (value.Value, bool) {
	if op != TableQuery {
		return value.Null(), false
	}
	return c.gatherRows(c.listMembers()).Value(), true
}

func (c *crossSectionalEngine) viewState(*interp.Thread) (value.Value, error) {
	return c.gatherRows(c.listMembers()).Value(), nil
}

func (c *crossSectionalEngine) fillStats(s *Stats) {
	s.Keys, s.LateRows, s.OpenWindows = len(c.listMembers()), c.lateRows, min(len(c.changed.list), 1)+min(c.pendingRows.Len(), 1)
	if c.metrics != nil {
		s.Metrics = len(c.metrics.output.Names)
	}
}

func (c *crossSectionalEngine) listCodecs() []stateCodec {
	sets := []*keySet{&c.present, &c.changed, &c.current}
	rows := stateCodec{
		name: prefixLatestRows + c.keys.nameSuffix(), signature: c.keys.signature(),
		save: func(e *value.Encoder) {
			e.Table(c.gatherRows(value.RowRange(0, c.keys.groupCount())))
			for _, set := range sets {
				set.save(e)
			}
		},
		load: func(d *value.Decoder) {
			c.columns = conformColumnsByName(d.Table(), c.input)
			for _, set := range sets {
				set.load(d, c.keys.groupCount())
			}
		},
	}
	return append([]stateCodec{c.keys.newCodec(""), rows}, c.listTriggerCodecs()...)
}
