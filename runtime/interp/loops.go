package interp

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

func (c *stmtCompiler) compileLoopBody(body []lang.Stmt) steps {
	c.loopDepth++
	defer func() { c.loopDepth-- }()
	return c.compileSteps(body)
}

// loopOutcome converts the outcome of a loop's last iteration to the outcome of the loop.
func loopOutcome(outcome controlFlow) controlFlow {
	if outcome == flowReturn {
		return flowReturn
	}
	return flowNext
}

func (f controlFlow) endsLoop() bool { return f == flowBreak || f == flowReturn }

func (c *stmtCompiler) compileDoWhile(s *lang.DoWhile) stmt {
	body, test := c.compileLoopBody(s.Body), c.compileCondition(s.Cond)
	return func(f *frame) controlFlow {
		for {
			f.th.tick()
			if outcome := body.exec(f); outcome.endsLoop() || !test(f) {
				return loopOutcome(outcome)
			}
		}
	}
}

// forLoop is a compiled for statement.
type forLoop struct {
	pos  lang.Pos
	slot int
	body steps
}

func (c *stmtCompiler) compileFor(s *lang.For) stmt {
	loop := &forLoop{pos: s.Pos, slot: c.declareWritable(s.Pos, s.Names[0]), body: c.compileLoopBody(s.Body)}
	if len(s.Names) > 1 {
		destructure := &lang.Assign{Pos: s.Pos, Value: &lang.Ident{Name: s.Names[0]}}
		for _, name := range s.Names {
			destructure.Targets = append(destructure.Targets, &lang.Ident{Pos: s.Pos, Name: name})
		}
		loop.body = prependSteps(loop.body, c.compileAssign(destructure))
	}
	if e, ok := s.X.(*lang.Binary); ok && e.Op == ".." {
		// A range is iterated without allocating its vector.
		seq := c.compileOperation(e)
		return func(f *frame) controlFlow {
			from, to := seq.x.evalFull(f), seq.y.evalFull(f)
			if !isIntOrLong(from.Tag()) || from.Tag() != to.Tag() || from.IsNull() || to.IsNull() {
				return loop.iterateValue(f, seq.callBuiltin(f, from, to))
			}
			if first, last := from.RawLong(), to.RawLong(); first > last {
				return loop.iterateRange(f, from.Type(), first, last-1, -1)
			}
			return loop.iterateRange(f, from.Type(), from.RawLong(), to.RawLong()+1, 1)
		}
	}
	items := c.compileExpr(s.X)
	return func(f *frame) controlFlow { return loop.iterateValue(f, items(f)) }
}

func (l *forLoop) iterateRange(f *frame, t value.Type, from, end, step int64) controlFlow {
	for n := from; n != end; n += step {
		f.slots[l.slot] = value.NewCounted(t, n)
		f.th.tick()
		if outcome := l.body.exec(f); outcome.endsLoop() {
			return loopOutcome(outcome)
		}
	}
	return flowNext
}

func (l *forLoop) iterateItems(f *frame, n int, item func(int) value.Value) controlFlow {
	for i := range n {
		f.slots[l.slot] = value.Keep(item(i))
		f.th.tick()
		if outcome := l.body.exec(f); outcome.endsLoop() {
			return loopOutcome(outcome)
		}
	}
	return flowNext
}

// iterateValue iterates over a snapshot of x: changes that the body makes to x are not visible.
func (l *forLoop) iterateValue(f *frame, x value.Value) controlFlow {
	switch {
	case x.Form() == value.FormPair:
		bounds := x.Vector()
		if !bounds.Type().IsCounted() || bounds.At(0).IsNull() || bounds.At(1).IsNull() {
			f.th.raisef(l.pos, "the range of a for loop must have two integer bounds, got %s", x)
		}
		from, to := bounds.At(0).RawLong(), bounds.At(1).RawLong()
		if from > to {
			return l.iterateRange(f, bounds.Type(), from-1, to-1, -1)
		}
		return l.iterateRange(f, bounds.Type(), from, to, 1)
	case IsTable(x):
		t, err := f.th.Snapshot(x)
		f.th.raiseIfError(l.pos, err)
		t = t.Snapshot()
		return l.iterateItems(f, t.Len(), func(i int) value.Value { return t.Row(i).Value() })
	case x.Matrix() != nil:
		m := *x.Matrix()
		m.Cells = m.Cells.Copy()
		return l.iterateItems(f, m.Cols, func(i int) value.Value { return m.Column(i).Value() })
	case x.Dict() != nil:
		keys := x.Dict().Keys()
		return l.iterateItems(f, keys.Len(), keys.At)
	case x.IsVoid():
		return flowNext
	default:
		items := value.AsVector(x).Copy()
		if items.Type() == value.Double {
			doubles := items.Doubles()
			return l.iterateItems(f, len(doubles), func(i int) value.Value { return value.NewDouble(doubles[i]) })
		}
		if items.Type() == value.String {
			texts := items.Strings()
			return l.iterateItems(f, len(texts), func(i int) value.Value { return value.NewString(texts[i]) })
		}
		return l.iterateItems(f, items.Len(), items.At)
	}
}
