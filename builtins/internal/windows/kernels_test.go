package windows_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/builtins/internal/windows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	seedCount  = 12
	groupCount = 3
)

// sample is a call of a builtin on random rows of interleaved groups.
type sample struct {
	*rand.Rand
	builtin    interp.Builtin
	ids        []int32
	args       []value.Value
	argsByName map[string]value.Value
	inputCount [][]float64 // the columns that are neither T nor S
}

func newSample(b interp.Builtin, seed uint64, t value.Type) *sample {
	s := &sample{Rand: rand.New(rand.NewPCG(seed, 1)), builtin: b, argsByName: map[string]value.Value{}}
	s.ids = make([]int32, 1+s.IntN(150))
	for i := range s.ids {
		s.ids[i] = s.Int32N(groupCount)
	}
	for _, p := range b.Signature() {
		s.argsByName[p.Name] = s.generateArgument(p.Name, t)
		s.args = append(s.args, s.argsByName[p.Name])
	}
	return s
}

func (s *sample) generateColumn(t value.Type) value.Value {
	xs, nullFraction := make([]float64, len(s.ids)), s.Float64()*0.6
	for i := range xs {
		if xs[i] = float64(s.IntN(9) - 3); s.Float64() < nullFraction {
			xs[i] = null
		} else if t == value.Double {
			xs[i] /= 4
		}
	}
	x, err := value.Cast(value.Of(value.Double, xs).Value(), t)
	if err != nil {
		panic(err)
	}
	return x
}

func (s *sample) generateArgument(name string, t value.Type) value.Value {
	switch name {
	case "T":
		times := make([]int64, len(s.ids))
		for i := 1; i < len(times); i++ {
			times[i] = times[i-1] + s.Int64N(3)
		}
		return value.Of(value.Timestamp, times).Value()
	case "S", "membership", "prevMembership":
		return s.generateColumn(value.Int)
	case "window":
		s.argsByName["window"] = value.NewInt(1 + s.IntN(1+s.IntN(45)))
		return s.argsByName["window"]
	case "minPeriods":
		if rows := s.argsByName["window"]; !rows.IsNull() && s.IntN(2) == 0 {
			return value.NewInt(1 + s.IntN(int(rows.Long())))
		}
	case "top", "steps", "n", "sessionGap", "interval", "groupCount", "percent", "score", "span", "maType", "limit":
		if name != "percent" || strings.Contains(s.builtin.Name, "percentile") {
			return value.NewInt(2 + s.IntN(5))
		}
	case "q", "alpha":
		if !strings.HasPrefix(s.builtin.Name, "ewm") {
			return value.NewDouble(0.3)
		}
	case "ascending", "tiesMethod":
		return s.generateOrderOption(name)
	case "X", "Y", "obj", "func", "value", "weight", "location", "other", "high", "low", "close", "cumValue", "prevCumValue":
		if s.builtin.Name == "sumbars" && name == "Y" {
			return value.NewInt(4)
		}
		if name != "Y" || s.builtin.Name != "max" && s.builtin.Name != "min" {
			x := s.generateColumn(t)
			s.inputCount = append(s.inputCount, x.Vector().Doubles())
			return x
		}
	}
	return value.Unset()
}

func (s *sample) generateOrderOption(name string) value.Value {
	switch {
	case !strings.Contains(s.builtin.Name, "TopN"):
		return value.Unset()
	case name == "ascending":
		return value.NewBool(s.IntN(2) == 0)
	default:
		return value.NewString([]string{"oldest", "latest", "all"}[s.IntN(3)])
	}
}

func (s *sample) sliceRows(columnArgs []int, lo, hi int) (kernel.Groups, []*value.Vector) {
	var columns []*value.Vector
	for _, position := range columnArgs {
		columns = append(columns, s.args[position].Vector().Slice(lo, hi))
	}
	return kernel.Groups{IDs: s.ids[lo:hi], Count: int(slices.Max(s.ids[:max(hi, 1)])) + 1}, columns
}

// processInBatches passes random batches, and often replaces the kernel with one loaded from its saved state.
func processInBatches[K kernel.State](t *testing.T, s *sample, factory kernel.Factory[K], process func(K, kernel.Groups, []*value.Vector)) K {
	t.Helper()
	k, columnArgs, _ := factory(s.args)
	for lo, hi := 0, 0; lo < len(s.ids); lo = hi {
		hi = min(lo+s.IntN(12), len(s.ids))
		groups, columns := s.sliceRows(columnArgs, lo, hi)
		process(k, groups, columns)
		if s.IntN(2) == 0 {
			var e value.Encoder
			k.Save(&e)
			k, _, _ = factory(s.args)
			d := value.NewDecoder(e.Bytes())
			if k.Load(d); e.Err() != nil || d.Err() != nil || d.Remaining() > 0 {
				t.Fatalf("saving: %v, loading: %v, %d bytes left", e.Err(), d.Err(), d.Remaining())
			}
		}
	}
	return k
}

func splitResults(k kernel.Series, v *value.Vector) []*value.Vector {
	if _, isMultiColumn := k.(kernel.MultiSeries); !isMultiColumn {
		return []*value.Vector{v}
	}
	var columns []*value.Vector
	for _, x := range v.Values() {
		columns = append(columns, x.Vector())
	}
	return columns
}

func forEachSample(t *testing.T, builtins []interp.Builtin, check func(*testing.T, *sample)) {
	t.Helper()
	for _, b := range builtins {
		if b.Series == nil && b.Aggregate == nil || b.Name == "next" || b.Name == "nextState" {
			continue
		}
		t.Run(b.Name, func(t *testing.T) {
			for seed := range uint64(seedCount) {
				types := []value.Type{value.Double, value.Int, value.Long, value.Decimal64.WithScale(2)}
				if b.Name == "sessionWindow" || strings.HasSuffix(b.Name, "prod") {
					types = map[bool][]value.Type{true: {value.Int}, false: {value.Double}}[b.Name == "sessionWindow"]
				}
				if check(t, newSample(b, seed, types[int(seed)%len(types)])); t.Failed() {
					t.Fatalf("seed %d", seed)
				}
			}
		})
	}
}

func assertEqual(t *testing.T, label string, actual, expected *value.Vector) {
	t.Helper()
	if !value.Equal(actual.Value(), expected.Value()) {
		t.Errorf("%s: actual %s %v, expected %s %v", label, actual.Type(), actual.Value(), expected.Type(), expected.Value())
	}
}

func assertClose(t *testing.T, row int, actual, expected float64) {
	t.Helper()
	if actual != expected && (actual == null || expected == null || !(math.Abs(actual-expected) <= 1e-9*max(1, math.Abs(expected)))) {
		t.Errorf("row %d: actual %v, expected %v", row, actual, expected)
	}
}

func TestSeriesAreIndependentOfBatching(t *testing.T) {
	forEachSample(t, windows.Builtins(), assertBatchingInvariant)
}

func TestTextSeriesAreIndependentOfBatching(t *testing.T) {
	all := interp.NewRegistry(windows.Builtins())
	for _, name := range strings.Fields("prev move tmove ffill mmax cummin mimax mfirst cumlastNot cumnunique valueChanged movingWindowData") {
		for seed := range uint64(seedCount) {
			assertBatchingInvariant(t, newSample(*all.Lookup(name), seed, []value.Type{value.Symbol, value.String}[seed%2]))
		}
	}
}

func assertBatchingInvariant(t *testing.T, s *sample) {
	t.Helper()
	k, columnArgs, err := s.builtin.Series(s.args)
	if err != nil {
		t.Fatal(err)
	}
	expected := splitResults(k, k.Step(s.sliceRows(columnArgs, 0, len(s.ids))))
	if len(expected) == 1 && expected[0].Type() != k.Type() {
		t.Errorf("declared type %s, actual type %s", k.Type(), expected[0].Type())
	}
	row := 0
	k = processInBatches(t, s, s.builtin.Series, func(k kernel.Series, groups kernel.Groups, columns []*value.Vector) {
		for i, actual := range splitResults(k, k.Step(groups, columns)) {
			assertEqual(t, "in batches", actual, expected[i].Slice(row, row+len(groups.IDs)))
		}
		row += len(groups.IDs)
	})
	// After a reset, group 0 returns the same results alone as it did among the other groups.
	k.Reset([]int32{0, groupCount})
	groupRows := s.groupRowsThrough(len(s.ids)-1, 0)
	_, columns := s.sliceRows(columnArgs, 0, len(s.ids))
	for i, column := range columns {
		columns[i] = column.Take(groupRows)
	}
	for i, actual := range splitResults(k, k.Step(kernel.Single(), columns)) {
		assertEqual(t, "alone", actual, expected[i].Take(groupRows))
	}
}

// groupRowsThrough returns the rows of group up to and including last.
func (s *sample) groupRowsThrough(last int, group int32) (rows []int32) {
	for row, id := range s.ids[:last+1] {
		if id == group {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func (s *sample) applyFormula(f formula, rows []int32) float64 {
	pick := func(column []float64) []float64 { return value.Of(value.Double, column).Take(rows).Doubles() }
	return f(pick(s.inputCount[0]), pick(s.inputCount[len(s.inputCount)-1]))
}

func (s *sample) selectTopRows(rows []int32) []int32 {
	ranks, count, ties := s.argsByName["S"].Vector().Doubles(), int(s.argsByName["top"].Long()), s.argsByName["tiesMethod"].Text()
	rows = slices.DeleteFunc(rows, func(row int32) bool { return ranks[row] == null })
	if ties == "latest" {
		slices.Reverse(rows)
	}
	sign := 2*int(s.argsByName["ascending"].Long()) - 1
	slices.SortStableFunc(rows, func(a, b int32) int { return sign * cmp.Compare(ranks[a], ranks[b]) })
	for ties == "all" && count < len(rows) && ranks[rows[count]] == ranks[rows[count-1]] {
		count++
	}
	return rows[:min(count, len(rows))]
}

// computeNaive computes one row of a family's function from its entire window.
func (s *sample) computeNaive(f formula, family string, row int) float64 {
	rows, length := s.groupRowsThrough(row, s.ids[row]), s.argsByName["window"].Long()
	switch family {
	case "m":
		rows = rows[max(len(rows)-int(length), 0):]
	case "tm":
		times := s.argsByName["T"].Vector().Counts()
		rows = slices.DeleteFunc(rows, func(other int32) bool { return times[other] <= times[row]-length })
	}
	minPeriods, isCount := s.argsByName["minPeriods"], s.builtin.Name == "mcount"
	switch {
	case strings.HasSuffix(s.builtin.Name, "TopN"):
		rows = s.selectTopRows(rows)
	case family != "m" || isCount && minPeriods.Long() <= 1:
	case minPeriods.IsNull() && len(rows) < int(length):
		return null
	case s.applyFormula(pairedFormula(0, unaryFormula(0, size)), rows) < minPeriods.Double():
		return null
	}
	return s.applyFormula(f, rows)
}

func TestFamiliesMatchTheirFormulas(t *testing.T) {
	all, checked := windows.Builtins(), 0
	for name, f := range formulas() {
		for _, family := range []string{"cum", "m", "tm"} {
			members := slices.DeleteFunc(slices.Clone(all), func(b interp.Builtin) bool { return strings.TrimSuffix(b.Name, "TopN") != family+name })
			checked += len(members)
			forEachSample(t, members, func(t *testing.T, s *sample) {
				k, columnArgs, _ := s.builtin.Series(s.args)
				for row, actual := range k.Step(s.sliceRows(columnArgs, 0, len(s.ids))).Doubles() {
					assertClose(t, row, actual, s.computeNaive(f, family, row))
				}
			})
		}
	}
	if checked < 120 {
		t.Errorf("only %d functions were found", checked)
	}
}

func TestAggregates(t *testing.T) {
	formulasByName, everyGroup := formulas(), value.RowRange(0, groupCount+1)
	forEachSample(t, aggregates.Builtins(), func(t *testing.T, s *sample) {
		if s.builtin.Name == "all" || s.builtin.Name == "any" {
			s.args = s.args[:1]
		}
		k, columnArgs, err := s.builtin.Aggregate(s.args)
		if err != nil {
			t.Fatal(err)
		}
		empty := k.Results(everyGroup)
		k.Add(s.sliceRows(columnArgs, 0, len(s.ids)))
		expected := k.Results(everyGroup)
		for group, actual := range expected.Doubles() {
			if rows := s.groupRowsThrough(len(s.ids)-1, int32(group)); len(rows) > 0 && formulasByName[s.builtin.Name] != nil {
				assertClose(t, group, actual, s.applyFormula(formulasByName[s.builtin.Name], rows))
			}
		}
		k = processInBatches(t, s, s.builtin.Aggregate, kernel.Aggregate.Add)
		assertEqual(t, "in batches", k.Results(everyGroup), expected)
		k.Reset(everyGroup)
		assertEqual(t, "after a reset", k.Results(everyGroup), empty)
		if merger, ok := k.(kernel.Merger); ok {
			later, _, _ := s.builtin.Aggregate(s.args)
			splitRow := s.IntN(len(s.ids))
			k.Add(s.sliceRows(columnArgs, 0, splitRow))
			later.Add(s.sliceRows(columnArgs, splitRow, len(s.ids)))
			merger.Merge(later, kernel.Groups{IDs: everyGroup, Count: groupCount})
			for group, actual := range k.Results(everyGroup).Doubles() {
				assertClose(t, group, actual, expected.Doubles()[group])
			}
		}
	})
}
