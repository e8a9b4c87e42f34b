package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// The ports of a join.
const left, right = 0, 1

func getSideName(port int) string { return [...]string{"left", "right"}[port] }

func listJoinKinds() []*Kind {
	const (
		tables   = "name, leftTable, rightTable, outputTable, "
		matching = "metrics, matchingColumn, "
		timed    = matching + "[timeColumn], [useSystemTime=false], "
		windowed = timed + "[garbageSize=5000], [maxDelayedTime], [nullFill], "
		elapsed  = "[outputElapsedMicroseconds=false], "
		snapshot = "[snapshotDir], [snapshotIntervalInMsgCount]"

		asof       = timed + "[delayedTime], [garbageSize], [sortByTime]"
		equal      = matching + "timeColumn, [garbageSize=5000], [maxDelayedTime]"
		semi       = matching + "[garbageSize=5000], [updateRightTable=false]"
		lookup     = matching + "[rightTimeColumn], [checkTimes], "
		duplicates = "[keepLeftDuplicates=false], [keepRightDuplicates=false], [isInnerJoin=true]"
		nearest    = "kNearest, " + windowed + "[cachedTableCapacity=1024]"
	)
	return []*Kind{{
		Name: "asofJoinEngine", Params: "rightStream, " + asof,
		Classic: "createAsofJoinEngine", ClassicParams: tables + asof + ", " + elapsed + snapshot,
		Doc:    "Joins each left row to the latest right row of its key that is not after it.",
		Inputs: 2, build: newAsofJoin,
	}, {
		Name: "windowJoinEngine", Params: "rightStream, window, " + windowed + "[sortByTime], [closed]",
		Classic: "createWindowJoinEngine",
		ClassicParams: tables + "window, " + windowed + elapsed + "[sortByTime], [closed], " + snapshot +
			", [cachedTableCapacity=1024], [keyPurgeFreqInSec]",
		Doc:    "Aggregates the right rows in a time window around each left row.",
		Inputs: 2, build: newWindowJoin,
	}, {
		Name: "nearestJoinEngine", Params: "rightStream, " + nearest,
		Classic: "createNearestJoinEngine", ClassicParams: tables + nearest + ", " + snapshot,
		Doc:    "Aggregates the last kNearest right rows that are not after each left row.",
		Inputs: 2, build: newNearestJoin,
	}, {
		Name: "equalJoinEngine", Aliases: []string{"equiJoinEngine"}, Params: "rightStream, " + equal,
		Classic: "createEquiJoinEngine", ClassicAliases: []string{"createEqualJoinEngine"}, ClassicParams: tables + equal + ", " + snapshot,
		Doc:    "Joins rows with equal key and time, whichever side arrives first.",
		Inputs: 2, build: newEqualJoin,
	}, {
		Name: "lookupJoinEngine", Params: "rightStream, " + lookup + "[keepDuplicates=false], [isInnerJoin]",
		Classic: "createLookupJoinEngine", ClassicParams: tables + lookup + elapsed + "[keepDuplicates=false], [isInnerJoin], " + snapshot,
		Doc:    "Joins each left row immediately to the latest right row of its key.",
		Inputs: 2, build: newLookupJoin,
	}, {
		Name: "leftSemiJoinEngine", Params: "rightStream, " + semi,
		Classic: "createLeftSemiJoinEngine", ClassicParams: tables + semi + ", " + snapshot,
		Doc:    "Joins each left row to one right row of its key, and waits until there is one.",
		Inputs: 2, build: newSemiJoin,
	}, {
		Name: "snapshotJoinEngine", Params: "rightStream, " + matching + "[timeColumn], " + duplicates,
		Classic: "createSnapshotJoinEngine", ClassicParams: tables + matching + "[timeColumn], " + elapsed + duplicates + ", " + snapshot,
		Doc:    "Joins each row of either side to the other side's latest rows of its key.",
		Inputs: 2, build: newSnapshotJoin,
	}}
}

// join is the state that all join engines share. It numbers the keys of both sides, stores their rows, and converts
// pairs of row indexes to output.
type join struct {
	keys       *keyTable
	keyColumns [2][]int
	// timeSources have no columns if the join has no time, or uses the system clock.
	timeSources [2]timeSource
	sides       [2]rowQueues
	// signature covers every option that decides which rows are stored under which key.
	signature string

	// input is the left columns followed by the right columns: the input of the metrics.
	input, output value.Schema
	inputColumns  []int
	metricCount   int
	// state computes the metrics, unless they are over windows.
	state *metric.State

	pairs    rowPairs
	lateRows int64
	originList
}

// rowPairs lists the pending output: for each row its key, and a row index on each side.
type rowPairs struct {
	keys []int32
	rows [2][]int32
}

// add pairs a row of one port with a row of the other.
func (p *rowPairs) add(key int32, port int, row, other int32) {
	p.keys, p.rows[port], p.rows[1-port] = append(p.keys, key), append(p.rows[port], row), append(p.rows[1-port], other)
}

func (p *rowPairs) reset() {
	*p = rowPairs{p.keys[:0], [2][]int32{p.rows[left][:0], p.rows[right][:0]}}
}

func newJoin(b *builder) *join {
	const name = "matchingColumn"
	b.validateHints()
	b.readOptionalInteger("cachedTableCapacity", 1, 0)
	j := &join{input: buildJoinedSchema(b.inputs)}
	for port, input := range b.inputs {
		j.sides[port] = newRowQueues(input)
		j.timeSources[port] = newSystemTimeSource()
		j.keyColumns[port] = b.selectSide(name, port, b.arg(name).IsTuple() && b.arg(name).Len() == 2).readColumns(name, input)
	}
	keys, rightKeys := selectColumns(b.inputs[left], j.keyColumns[left]), selectColumns(b.inputs[right], j.keyColumns[right])
	b.expect(len(keys.Names) > 0, name, "one or more column names")
	b.require(len(keys.Names) == len(rightKeys.Names), name, "names %d left columns, but %d right ones", len(keys.Names), len(rightKeys.Names))
	for i, t := range keys.Types {
		other := rightKeys.Types[i]
		b.require(t.Storage() != value.StoreValue, name, "column %s is %s, which cannot be a key", keys.Names[i], t)
		b.require(t == other || t.IsText() && other.IsText() || t.IsInteger() && other.IsInteger(), name,
			"left column %s is %s, but right column %s is %s", keys.Names[i], t, rightKeys.Names[i], other)
		if t.IsInteger() {
			keys.Types[i], _ = value.CommonType(t, other)
		}
	}
	j.keys = newKeyTable(keys, makeIndexRange(len(keys.Names)))
	j.signature = j.keys.signature() + strings.ToLower(fmt.Sprint(rightKeys.Names))
	return j
}

// readTimeSources reads the arguments timeColumn and useSystemTime.
func (j *join) readTimeSources(b *builder) {
	const name = "timeColumn"
	b.require(len(b.readTexts(name)) <= 2, name, "must name one column, or a left and a right one")
	for port, input := range b.inputs {
		j.timeSources[port] = readTimeSource(b.selectSide(name, port, len(b.readTexts(name)) == 2), input)
		j.signature += j.timeSources[port].signature
	}
	l, r := j.timeSources[left], j.timeSources[right]
	b.require(l.typ == r.typ, name, "left column %s is %s, but right column %s is %s", l.name, l.typ, r.name, r.typ)
}

// timeAndKeySchema returns the leading output columns of a join on time.
func (j *join) timeAndKeySchema() value.Schema {
	return concatSchemas(newColumnSchema(j.timeSources[left].name, j.timeSources[left].typ), j.keys.schema)
}

// compileRowMetrics compiles metrics that are computed for each pair, and follow the leading columns.
func (j *join) compileRowMetrics(b *builder, leading value.Schema) {
	declared := b.declaredTypesBeforeElapsed(len(leading.Names))
	items := b.expandMultiResults(j.readMetrics(b), j.input, metric.PerRow, declared)
	plan := b.compileOutput("metrics", items, j.input, metric.Options{Mode: metric.PerRow, Types: declared})
	j.state = plan.NewState()
	j.setOutput(b, leading, plan.Output, plan.NeededColumns())
}

func (j *join) setOutput(b *builder, leading, metrics value.Schema, inputColumns []int) {
	j.output, j.inputColumns, j.metricCount = concatSchemas(leading, metrics), inputColumns, len(metrics.Names)
	b.readElapsedOption(len(j.output.Names), true)
}

// extractKeys returns the key columns of rows, in the common types of both sides.
func (j *join) extractKeys(port int, rows *value.Table) (*value.Table, error) {
	return j.keys.schema.Conform(value.TableOf(j.keys.schema.Names, rows.Pick(j.keyColumns[port])), value.CoerceVector)
}

// storeBatch stores rows, and returns the key of each and the index of the first.
func (j *join) storeBatch(th *interp.Thread, port int, rows *value.Table) (keys []int32, first int32, err error) {
	keyColumns, err := j.extractKeys(port, rows)
	if err != nil {
		return nil, 0, err
	}
	keys = j.keys.assignRowIDs(keyColumns)
	columns := slices.Clone(rows.Columns())
	for i, index := range j.keyColumns[port] {
		// Reusing the key table's symbol dictionary avoids a second lookup of each name.
		if indexKeys := j.keys.index.Keys()[i]; indexKeys.Type() == value.Symbol && columns[index].Type() == value.Symbol && j.keys.entryOf == nil {
			columns[index] = indexKeys.Take(keys)
		}
	}
	first, err = j.sides[port].storeRows(columns, j.timeSources[port].readTimesOrClock(th, rows))
	j.growKeys(j.keys.groupCount())
	return keys, first, err
}

func (j *join) growKeys(keyCount int) {
	j.sides[left].growKeys(keyCount)
	j.sides[right].growKeys(keyCount)
}

// pairWithAllMatches pairs a row with every row of its key on the other side.
func (j *join) pairWithAllMatches(key int32, port int, row int32) {
	other := &j.sides[1-port]
	for index := other.keys[key].head; index != noRow; index = other.next[index] {
		j.pairs.add(key, port, row, index)
	}
}

// gatherInput returns the input of the metrics. Columns that no metric reads are placeholders.
func (j *join) gatherInput(leftColumns []*value.Vector, rows [2][]int32) []*value.Vector {
	columns := slices.Repeat([]*value.Vector{value.Of(value.Int, rows[left])}, len(j.input.Names))
	for _, index := range j.inputColumns {
		if index < len(leftColumns) {
			columns[index] = leftColumns[index].Take(rows[left])
		} else {
			columns[index] = j.sides[right].columns[index-len(leftColumns)].Take(rows[right])
		}
	}
	return columns
}

// gatherTimes returns the times of the pairs on one side.
func (j *join) gatherTimes(port int) *value.Vector {
	return value.OfCounts(j.timeSources[port].typ, takeLongs(j.sides[port].times, j.pairs.rows[port]))
}

// gatherTimeAndKeys returns the columns of timeAndKeySchema for the pairs.
func (j *join) gatherTimeAndKeys() []*value.Vector {
	return append([]*value.Vector{j.gatherTimes(left)}, j.gatherKeys()...)
}

func (j *join) gatherKeys() []*value.Vector { return j.keys.takeKeys(j.pairs.keys) }

// recordOrigins attributes each pair to its row of the current batch, which is stored from index first.
func (j *join) recordOrigins(port int, first int32) {
	j.originRows = append(j.originRows[:0], j.pairs.rows[port]...)
	for i := range j.originRows {
		j.originRows[i] -= first
	}
}

// emitPairs returns the output of the pairs, whose left rows are stored, and ends the step.
func (j *join) emitPairs(th *interp.Thread, leading func() []*value.Vector) (*value.Table, error) {
	return j.emitPairsFrom(th, j.sides[left].columns, leading)
}

func (j *join) emitPairsFrom(th *interp.Thread, leftColumns []*value.Vector, leading func() []*value.Vector) (out *value.Table, err error) {
	if len(j.pairs.keys) > 0 {
		input := value.TableOf(j.input.Names, j.gatherInput(leftColumns, j.pairs.rows))
		results, err := j.state.Step(th, input, kernel.Groups{IDs: j.pairs.keys, Count: j.keys.groupCount()})
		if err != nil {
			return nil, err
		}
		out = value.TableOf(j.output.Names, append(leading(), results...))
	}
	return out, j.endStep()
}

func (j *join) endStep() error {
	j.pairs.reset()
	if err := j.sides[left].compact(); err != nil {
		return err
	}
	return j.sides[right].compact()
}

func (j *join) outputSchema() value.Schema { return j.output }

// fillStats counts each stored left row as an open window.
func (j *join) fillStats(s *Stats) {
	s.LateRows, s.Keys, s.Metrics, s.OpenWindows = j.lateRows, j.keys.keyCount(), j.metricCount, j.sides[left].liveCount
}

// viewState lists the stored rows of each side.
func (j *join) viewState(*interp.Thread) (value.Value, error) {
	l, r := j.sides[left].listRows(), j.sides[right].listRows()
	sides := padSlice(padSlice(nil, len(l), getSideName(left)), len(l)+len(r), getSideName(right))
	columns := slices.Concat(
		[]*value.Vector{value.Of(value.String, sides)},
		takeRows(j.sides[left].columns, padSlice(l, len(sides), noRow)),
		takeRows(j.sides[right].columns, append(padSlice(nil, len(l), noRow), r...)))
	return value.TableOf(concatSchemas(newColumnSchema("side", value.String), j.input).Names, columns).Value(), nil
}

// listCodecsWith lists the keys, then specific, then the rows, whose queues are numbered by queueKeys. rightSuffix ends
// the name of the right rows, which are valid only for that frame.
func (j *join) listCodecsWith(queueKeys *keyTable, rightSuffix string, specific ...stateCodec) []stateCodec {
	codecs := append([]stateCodec{j.keys.newCodec(j.signature), newCountersCodec(entryLateRows, "", &j.lateRows)}, specific...)
	for port, suffix := range []string{"", rightSuffix} {
		side := &j.sides[port]
		codecs = append(codecs, stateCodec{
			name: [...]string{prefixLeftRows, prefixRightRows}[port] + j.keys.nameSuffix() + suffix, signature: j.signature, save: side.save,
			load: func(d *value.Decoder) { side.load(d, queueKeys.groupCount()) },
		})
	}
	if j.state != nil {
		codecs = append(codecs, listMetricCodecs(j.state, j.keys.nameSuffix(), j.signature)...)
	}
	return codecs
}

func (j *join) listCodecs() []stateCodec { return j.listCodecsWith(j.keys, "") }
