package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// firstFilterIndex is the index of leftFilter among the arguments after the tables.
const firstFilterIndex = 2

func acceptsFilters(kind interp.JoinKind) bool { return kind <= interp.RightJoin }

// NamedTable is a table and the name that distinguishes its columns from the other side's.
type NamedTable struct {
	Name  string
	Table *value.Table
}

// Join runs one of the functions ej, sej, lj, lsj, rj, fj, cj, pj, aj, wj and pwj. args holds its arguments after the two tables.
func Join(th *interp.Thread, kind interp.JoinKind, left, right NamedTable, args []value.Value) (*value.Table, error) {
	ev := newEvaluator(th, th.Session)
	f, err := executeJoin(ev, kind, newFrame(left.Table, left.Name), newFrame(right.Table, right.Name), args)
	if err != nil {
		return nil, toScriptError(th, err)
	}
	return f.toTable(), nil
}

// join is two frames and the conditions on which their rows match.
type join struct {
	kind        interp.JoinKind
	left, right *frame
	keys        []joinKey
	// filters holds for each side a mask of the rows that may match, or nil.
	filters    [2][]int8
	residual   []lang.Expr // the non-key conditions on each pair
	nullsMatch bool
	keepsKeys  bool // both sides' key columns are visible
}

// joinKey is a column of each side. The indexes are -1 for expressions.
type joinKey struct {
	left, right           *value.Vector
	leftIndex, rightIndex int
}

// unifyTypes converts both columns to one type.
func (k *joinKey) unifyTypes() (err error) {
	a, b := k.left.Type(), k.right.Type()
	if a.Storage() == value.StoreValue || b.Storage() == value.StoreValue {
		return fmt.Errorf("cannot join on columns of %s and %s", a, b)
	}
	if a == b || a.IsText() && b.IsText() {
		return nil
	}
	t, ok := value.CommonType(a, b)
	if a.IsTemporal() && b.IsTemporal() {
		// The temporal type of finer resolution can represent both.
		t, ok = a, a.HasDate() == b.HasDate()
		if a == value.Month || b != value.Month && b.Tick() < a.Tick() {
			t = b
		}
	}
	if !ok {
		return fmt.Errorf("cannot join a column of %s with one of %s", a, b)
	}
	if k.left, err = value.CastVector(k.left, t); err == nil {
		k.right, err = value.CastVector(k.right, t)
	}
	return err
}

func getArgument(args []value.Value, i int) value.Value {
	if i < len(args) {
		return args[i]
	}
	return value.Unset()
}

func executeJoin(ev *evaluator, kind interp.JoinKind, left, right *frame, args []value.Value) (*frame, error) {
	j := &join{kind: kind, left: left, right: right, keepsKeys: kind == interp.FullJoin || kind == interp.PrefixJoin}
	names := args
	if kind == interp.WindowJoin || kind == interp.PrevailingJoin {
		names = args[min(2, len(args)):]
	}
	if kind != interp.CrossJoin {
		if err := j.setKeys(getArgument(names, 0), getArgument(names, 1)); err != nil {
			return nil, err
		}
	}
	switch kind {
	case interp.PrefixJoin:
		return j.joinPrefixes(ev.th)
	case interp.AsofJoin:
		return j.joinAsOf(ev.th)
	case interp.WindowJoin, interp.PrevailingJoin:
		return j.joinWindows(ev.th, args[0], args[1])
	default:
	}
	for side, f := range [2]*frame{left, right} {
		if filter := getArgument(args, firstFilterIndex+side); !filter.IsVoid() {
			var err error
			if j.filters[side], err = evalJoinFilter(ev.th, f, filter); err != nil {
				return nil, err
			}
		}
	}
	return j.joinEqual(ev)
}

// evalJoinFilter returns the mask of one side's filter, which is a BOOL vector or metacode.
func evalJoinFilter(th *interp.Thread, f *frame, filter value.Value) (mask []int8, err error) {
	if code, ok := value.As[*interp.Code](filter); ok {
		inner := newEvaluator(th, th.ScopeOf(code))
		if filter, err = inner.evalOnFrame(f, code.Expr); err != nil {
			return nil, err
		}
	}
	if filter.IsScalar() {
		filter = value.Repeat(filter, f.rowCount).Value()
	}
	if filter.Vector() == nil || filter.Type() != value.Bool || filter.Len() != f.rowCount {
		return nil, fmt.Errorf("a filter must be true or false for each of the %d rows of its table, but is %s of length %d",
			f.rowCount, value.Describe(filter), filter.Len())
	}
	return value.Data[int8](filter.Vector()), nil
}

func (j *join) setKeys(leftNames, rightNames value.Value) error {
	if rightNames.IsVoid() {
		rightNames = leftNames
	}
	left, err := j.left.findMatchingColumns(leftNames, "left")
	if err != nil {
		return err
	}
	right, err := j.right.findMatchingColumns(rightNames, "right")
	if err != nil {
		return err
	}
	if len(left) != len(right) {
		return fmt.Errorf("matchingCols names %d columns, but rightMatchingCols names %d", len(left), len(right))
	}
	for i, index := range left {
		k := joinKey{j.left.columns[index].values(), j.right.columns[right[i]].values(), index, right[i]}
		if err := k.unifyTypes(); err != nil {
			return fmt.Errorf("%s: %w", j.left.columns[index].name, err)
		}
		j.keys = append(j.keys, k)
	}
	return nil
}

func (f *frame) findMatchingColumns(names value.Value, side string) ([]int, error) {
	if names.Form() > value.FormVector || !names.Type().IsText() && !names.IsTuple() || names.Len() == 0 {
		return nil, errors.New("the matching columns must be given as a name or a vector of names")
	}
	var found []int
	for _, name := range value.AsVector(names).Strings() {
		index := f.findColumn(name)
		if index < 0 {
			return nil, fmt.Errorf("in the %s table %w", side, value.NoColumn(f.names(), name))
		}
		found = append(found, index)
	}
	return found, nil
}

// buildResult returns the joined rows. A nil leftRows means all left rows, in order.
func (j *join) buildResult(leftRows, rightRows []int32, shared []joinKey) *frame {
	left, right := &frame{columns: slices.Clone(j.left.columns), rowCount: j.left.rowCount}, j.right.take(rightRows)
	if leftRows != nil {
		left = j.left.take(leftRows)
	}
	for _, k := range shared {
		if k.leftIndex < 0 {
			continue
		}
		if j.kind != interp.RightJoin {
			right.columns[k.rightIndex].hidden = true
		} else if c := &left.columns[k.leftIndex]; !c.hidden {
			// The unqualified name still means the left column, although * shows the right one.
			c.hidden = true
			if other := &right.columns[k.rightIndex]; strings.EqualFold(other.name, c.name) {
				other.displayName = other.name
			}
		}
	}
	return concatColumns(left, right, "right")
}

// joinEqual runs an equijoin, or a cross join if there are no keys.
func (j *join) joinEqual(ev *evaluator) (*frame, error) {
	ids := j.computeKeyIDs(j.keys)
	probe, build := ids.left, ids.right
	if j.kind == interp.RightJoin {
		probe, build = build, probe
	}
	probeRows, buildRows, err := j.findMatches(ev, probe, build, ids.count)
	if err != nil {
		return nil, err
	}
	switch j.kind {
	case interp.RightJoin:
		probeRows, buildRows = buildRows, probeRows
	case interp.FullJoin:
		probeRows, buildRows = appendUnmatched(probeRows, buildRows, j.right.rowCount)
	case interp.SortedJoin:
		var columns []*value.Vector
		for _, k := range j.keys {
			columns = append(columns, takeRows(k.left, probeRows))
		}
		order, err := ev.th.SortRows(kernel.Ascending(columns...)...)
		if err != nil {
			return nil, err
		}
		probeRows, buildRows = takeIndexes(probeRows, order), takeIndexes(buildRows, order)
	default:
	}
	if len(probeRows) == j.left.rowCount && isIdentity(probeRows) {
		probeRows = nil
	}
	if j.keepsKeys || j.kind == interp.FullJoin {
		return j.buildResult(probeRows, buildRows, nil), nil
	}
	return j.buildResult(probeRows, buildRows, j.keys), nil
}

func isIdentity(rows []int32) bool {
	for i, row := range rows {
		if int(row) != i {
			return false
		}
	}
	return true
}

func appendUnmatched(left, right []int32, rightRows int) ([]int32, []int32) {
	matched := make([]bool, rightRows)
	for _, row := range right {
		if row >= 0 {
			matched[row] = true
		}
	}
	for row, found := range matched {
		if !found {
			left, right = append(left, -1), append(right, int32(row))
		}
	}
	return left, right
}

// tryAddKey adds condition to the keys if it equates an expression of each side.
func (j *join) tryAddKey(ev *evaluator, combined *frame, condition lang.Expr) (bool, error) {
	equality, ok := condition.(*lang.Binary)
	if !ok || equality.Op != "==" || containsNode(condition, addsColumn) {
		return false, nil
	}
	operands := [2]lang.Expr{equality.X, equality.Y}
	var readsSide [2][2]bool // whether each operand reads each side
	var columns [2]int
	for i, operand := range operands {
		bound, err := ev.bind(combined, operand)
		if err != nil {
			return false, err
		}
		columns[i] = getColumnIndex(combined, bound)
		for _, name := range lang.FreeNames(bound) {
			index := combined.findColumn(name)
			readsSide[i][0] = readsSide[i][0] || index >= 0 && index < len(j.left.columns)
			readsSide[i][1] = readsSide[i][1] || index >= len(j.left.columns)
		}
	}
	switch readsSide {
	case [2][2]bool{{true, false}, {false, true}}:
	case [2][2]bool{{false, true}, {true, false}}:
		slices.Reverse(operands[:])
		slices.Reverse(columns[:])
	default:
		return false, nil
	}
	left, err := ev.evalColumn(j.left, operands[0])
	if err != nil {
		return false, err
	}
	right, err := ev.evalColumn(j.right, operands[1])
	if err != nil {
		return false, err
	}
	k := joinKey{left: left, right: right, leftIndex: -1, rightIndex: -1}
	if columns[0] >= 0 && columns[1] >= 0 {
		k.leftIndex, k.rightIndex = columns[0], columns[1]-len(j.left.columns)
	}
	if err := k.unifyTypes(); err != nil {
		return false, withPosition(condition, err)
	}
	j.keys = append(j.keys, k)
	return true, nil
}
