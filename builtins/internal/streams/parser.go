package streams

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/engines"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

const parserParams = "name, metrics, dummyTable, outputTable, keyColumn, [timeColumn], [useSystemTime=false], [snapshotDir], " +
	"[snapshotIntervalInMsgCount], [raftGroup], [filter], [keepOrder], [keyPurgeFilter], [keyPurgeFreqInSecond], [triggeringPattern='perBatch'], " +
	"[triggeringInterval=1000], [lastBatchOnly=false], [contextByColumn], [updateTime], [useWindowStartTime=false], [roundTime=true], " +
	"[forceTriggerTime], [sessionBegin], [sessionEnd], [mergeSessionEnd=false], [closed='left'], [fill='none'], [garbageSize], " +
	"[forceTriggerSessionEndTime], [keyPurgeFreqInSec=-1]"

// engineStage is one engine of a chain: the builtin that creates it, and its arguments by name.
type engineStage struct {
	builtinName string
	args        map[string]value.Value
}

// chainBuilder splits metrics into engines, starting with the innermost calls. Between engines, the key and time
// columns keep their names, and results are col_0_, col_1_ and so on.
type chainBuilder struct {
	call       *interp.Call
	options    map[string]value.Value
	keyColumns []string
	// metrics remain to be computed from input, whose time is in timeColumns.
	metrics     []lang.Expr
	input       value.Schema
	timeColumns []string
	stages      []engineStage
}

func (a api) streamEngineParser(c *interp.Call) (value.Value, error) {
	name, output := engines.ReadEngineName(c, 0), engines.ReadSchema(c, 3)
	cb := &chainBuilder{call: c, options: map[string]value.Value{"useSystemTime": value.NewBool(false)}, keyColumns: c.Texts(4), input: engines.ReadSchema(c, 2)}
	for i, param := range c.Builtin().Signature() {
		if c.Has(i) {
			cb.options[param.Name] = c.Arg(i)
		}
	}
	if _, err := cb.input.Indexes(cb.keyColumns...); err != nil || len(cb.keyColumns) == 0 {
		return value.Null(), c.BadArg(4, "one or more columns of dummyTable")
	}
	if c.Has(5) {
		cb.timeColumns = c.Texts(5)
	} else if !c.BoolOr(6, false) {
		return value.Null(), errors.New("timeColumn is needed unless useSystemTime is true")
	}
	all, err := metric.FlattenItems(c.Thread, c.Arg(1))
	c.Abort(err)
	if cb.metrics, err = metric.InlinePipelineCalls(c.Thread, all, cb.input); err != nil {
		return value.Null(), fmt.Errorf("metrics: %w", err)
	}
	for !cb.addNextStage(output) {
		c.Abort(c.Interrupted())
	}
	next := cb.buildOutputTarget(a.broker.Engines, name, output)
	for i, s := range slices.Backward(cb.stages) {
		s.args["name"], s.args["outputTable"] = value.NewString(name+strconv.Itoa(i)), next
		if next, err = c.CallNamed(s.builtinName, cb.buildArgs(s)...); err != nil {
			for created := i + 1; created < len(cb.stages); created++ {
				_, _ = c.CallNamed("dropStreamEngine", value.NewString(name+strconv.Itoa(created))) // the creation error is the one to report
			}
			return value.Null(), err
		}
	}
	return next, nil
}

// buildOutputTarget returns the output of the last engine. A script cannot easily predict that engine's kind, so the
// output table may have its time column before or after the keys.
func (cb *chainBuilder) buildOutputTarget(registry *classic.EngineRegistry, name string, output value.Schema) value.Value {
	target, keyCount := cb.call.Arg(3), len(cb.keyColumns)
	if len(output.Names) <= keyCount || output.Types[0].IsTemporal() == output.Types[keyCount].IsTemporal() || !classic.IsAppendable(target) {
		return target
	}
	// columnOrder lists the output's columns in the engine's order.
	columnOrder := value.RowRange(0, len(output.Names))
	isTimeFirst := cb.stages[len(cb.stages)-1].builtinName != "createReactiveStateEngine"
	switch {
	case isTimeFirst == output.Types[0].IsTemporal(), cb.input.Types[cb.input.Index(cb.keyColumns[0])].IsTemporal():
		return target
	case isTimeFirst:
		columnOrder = slices.Concat(columnOrder[keyCount:keyCount+1], columnOrder[:keyCount], columnOrder[keyCount+1:])
	default:
		columnOrder = slices.Concat(columnOrder[1:keyCount+1], columnOrder[:1], columnOrder[keyCount+1:])
	}
	var input value.Schema
	for _, index := range columnOrder {
		input.Names, input.Types = append(input.Names, output.Names[index]), append(input.Types, output.Types[index])
	}
	return value.NewObject(registry.NewReorderRouter(cb.call.Session, classic.RouterOptions{Name: name, Input: input}, target, output.Names))
}

func (cb *chainBuilder) buildArgs(s engineStage) (args []value.Value) {
	for _, param := range cb.call.Session.Host.Registry.Lookup(s.builtinName).Signature() {
		x, isGiven := s.args[param.Name]
		if !isGiven {
			x = value.Unset()
		}
		args = append(args, x)
	}
	return args
}

func (cb *chainBuilder) isRowByRow(e lang.Expr) bool {
	return metric.IsRowWise(cb.call.Thread, metric.Item{Expr: e}, cb.input)
}

// addNextStage adds the next engine, and reports whether that is the last.
func (cb *chainBuilder) addNextStage(output value.Schema) bool {
	calls := findInnermostCalls(&lang.TupleLit{Items: cb.metrics})
	if len(calls) == 0 {
		cb.addStage(reactiveKind, nil, cb.fitToOutput(cb.metrics, len(output.Names)-len(cb.keyColumns), cb.buildTimeExpr()))
		return true
	}
	first := calls[0]
	kind := classifyCall(first)
	var stateful, selected []lang.Expr
	for _, call := range calls {
		args, _ := unwrapCall(call)
		stateful = append(stateful, slices.DeleteFunc(args, cb.isRowByRow)...)
		if classifyCall(call) == kind && (kind != timeSeriesKind || formatWindowArgs(call) == formatWindowArgs(first)) {
			selected = append(selected, call)
		}
	}
	if len(stateful) > 0 {
		cb.addIntermediateStage(reactiveKind, nil, stateful)
		return false
	}
	remaining := replaceExprs(cb.metrics, selected, func(int) lang.Expr { return interp.Embed(value.NewDouble(0)) })
	if len(findInnermostCalls(&lang.TupleLit{Items: remaining})) > 0 || slices.ContainsFunc(remaining, func(e lang.Expr) bool { return !cb.isRowByRow(e) }) {
		cb.addIntermediateStage(kind, first, selected)
		return false
	}
	metrics := replaceExprs(cb.metrics, selected, func(i int) lang.Expr { return rewriteForEngine(selected[i]) })
	if kind == timeSeriesKind {
		metrics = cb.fitToOutput(metrics, len(output.Names)-1-len(cb.keyColumns), nil)
	} else if _, isGrouped := cb.options["contextByColumn"]; !isGrouped && len(output.Names) == 1+len(cb.keyColumns)+len(metrics) {
		for _, key := range slices.Backward(cb.keyColumns) {
			metrics = slices.Insert(metrics, 0, lang.Expr(&lang.Ident{Name: key}))
		}
	}
	cb.addStage(kind, first, metrics)
	return true
}

func rewriteForEngine(e lang.Expr) lang.Expr {
	if classifyCall(e) == reactiveKind {
		return e
	}
	_, inner := unwrapCall(e.(*lang.Call))
	return inner
}

func formatWindowArgs(call *lang.Call) string {
	return lang.Print(&lang.Call{Fn: call.Fn, Args: call.Args[min(2, len(call.Args)):]})
}

// replaceExprs replaces each occurrence of one of targets.
func replaceExprs(metrics, targets []lang.Expr, replacement func(int) lang.Expr) []lang.Expr {
	return lang.Rewrite(&lang.TupleLit{Items: metrics}, func(e lang.Expr) lang.Expr {
		if i := slices.Index(targets, e); i >= 0 {
			return replacement(i)
		}
		return nil
	}).(*lang.TupleLit).Items
}

// fitToOutput removes the keys, which the last engine outputs itself, and adds timeExpr if columnCount has a column for it.
func (cb *chainBuilder) fitToOutput(metrics []lang.Expr, columnCount int, timeExpr lang.Expr) []lang.Expr {
	metrics = slices.DeleteFunc(slices.Clone(metrics), func(e lang.Expr) bool {
		name, ok := e.(*lang.Ident)
		return ok && (value.ColumnIndex(cb.keyColumns, name.Name) >= 0 || timeExpr == nil && value.ColumnIndex(cb.timeColumns, name.Name) >= 0)
	})
	if timeExpr != nil && len(metrics) == columnCount-1 {
		return append([]lang.Expr{timeExpr}, metrics...)
	}
	return metrics
}

// buildTimeExpr returns the expression for a row's time.
func (cb *chainBuilder) buildTimeExpr() lang.Expr {
	switch len(cb.timeColumns) {
	case 0:
		return newCall("now")
	case 1:
		return &lang.Ident{Name: cb.timeColumns[0]}
	default:
		return newCall("concatDateTime", &lang.Ident{Name: cb.timeColumns[0]}, &lang.Ident{Name: cb.timeColumns[1]})
	}
}

// addIntermediateStage adds an engine that computes exprs, and forwards the columns that the remaining metrics need.
func (cb *chainBuilder) addIntermediateStage(kind engineKind, window *lang.Call, exprs []lang.Expr) {
	timeName := "datetime"
	if len(cb.timeColumns) > 0 {
		timeName = cb.timeColumns[len(cb.timeColumns)-1]
	}
	var contextBy []string
	if x, isGiven := cb.options["contextByColumn"]; isGiven {
		contextBy = value.AsVector(x).Strings()
	}
	names, metrics := append([]string{timeName}, cb.keyColumns...), []lang.Expr(nil)
	switch kind {
	case reactiveKind:
		names, metrics = append(slices.Clone(cb.keyColumns), timeName), []lang.Expr{cb.buildTimeExpr()}
	case crossSectionalKind:
		names = append([]string{timeName}, contextBy...)
		for _, key := range cb.keyColumns {
			if value.ColumnIndex(names, key) < 0 {
				names, metrics = append(names, key), append(metrics, &lang.Ident{Name: key})
			}
		}
	}
	// With exprs replaced by NULL, the free names are the columns that the remaining metrics need.
	requiredColumns := slices.Concat(contextBy, lang.FreeNames(&lang.TupleLit{Items: replaceExprs(cb.metrics, exprs, func(int) lang.Expr { return interp.Embed(value.Null()) })}))
	for _, name := range cb.input.Names {
		if value.ColumnIndex(requiredColumns, name) >= 0 && value.ColumnIndex(names, name) < 0 {
			var e lang.Expr = &lang.Ident{Name: name}
			if kind == timeSeriesKind {
				e = newCall("last", e)
			}
			names, metrics = append(names, name), append(metrics, e)
		}
	}
	results, number := make([]lang.Expr, len(exprs)), 0
	for i, expr := range exprs {
		for slices.Contains(names, fmt.Sprintf("col_%d_", number)) {
			number++
		}
		name := fmt.Sprintf("col_%d_", number)
		results[i], names, metrics = &lang.Ident{Name: name}, append(names, name), append(metrics, rewriteForEngine(expr))
	}
	types := cb.inferOutputTypes(cb.addStage(kind, window, metrics))
	if len(types) != len(names) {
		cb.call.Abort(errors.New("each intermediate result between engines must be a single column of a known type"))
	}
	cb.metrics = replaceExprs(cb.metrics, exprs, func(i int) lang.Expr { return results[i] })
	cb.input, cb.timeColumns = value.Schema{Names: names, Types: types}, []string{timeName}
}

func (cb *chainBuilder) inferOutputTypes(s engineStage) []value.Type {
	kinds := engine.Kinds()
	kind := kinds[slices.IndexFunc(kinds, func(k *engine.Kind) bool { return k.Classic == s.builtinName })]
	e, err := engine.New(cb.call.Thread, kind.NewClassicSpec(cb.buildArgs(s)), []value.Schema{cb.input})
	cb.call.Abort(err)
	return e.InternalTypes()
}

// addStage appends a stage, with those of the parser's options that its engine takes.
func (cb *chainBuilder) addStage(kind engineKind, window *lang.Call, metrics []lang.Expr) engineStage {
	s := engineStage{builtinName: [...]string{"createReactiveStateEngine", "createCrossSectionalEngine", "createTimeSeriesEngine"}[kind], args: maps.Clone(cb.options)}
	s.args["dummyTable"] = cb.input.Empty().Value()
	s.args["metrics"] = value.NewObject(&interp.Code{Expr: &lang.VectorLit{Items: metrics}, Scope: interp.Bindings{}})
	if _, isGiven := s.args["timeColumn"]; isGiven && len(cb.timeColumns) == 1 {
		s.args["timeColumn"] = value.NewString(cb.timeColumns[0])
	}
	if _, isGiven := s.args["keepOrder"]; !isGiven {
		s.args["keepOrder"] = value.NewBool(true) // a later engine needs the rows in time order
	}
	if kind == timeSeriesKind {
		if _, isDaily := s.args["sessionBegin"]; isDaily {
			s.builtinName = "createDailyTimeSeriesEngine"
		}
		cb.readWindow(window, s.args)
	}
	cb.stages = append(cb.stages, s)
	return s
}

// readWindow reads rolling(func, funcArgs, window, [step=1], [fill]).
func (cb *chainBuilder) readWindow(call *lang.Call, args map[string]value.Value) {
	if len(call.Args) < 3 || len(call.Args) > 5 {
		cb.call.Abort(errors.New("rolling takes func, funcArgs, window, [step] and [fill]"))
	}
	args["step"] = value.NewInt(1)
	for i, arg := range call.Args[2:] {
		if arg.Value == nil {
			continue
		}
		x, err := cb.call.Eval(arg.Value, nil)
		cb.call.Abort(err)
		if arg.Name == "" {
			arg.Name = [...]string{"window", "step", "fill"}[i]
		}
		args[strings.Replace(arg.Name, "window", "windowSize", 1)] = x
	}
}
