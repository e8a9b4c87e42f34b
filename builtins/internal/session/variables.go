package session

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// The kinds of name. The values equal the script constants VAR, SHARED and DEF.
const (
	kindVariable = iota
	kindShared
	kindFunction
)

func variableBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "defined", Params: "names, [type=VAR]", Doc: "Whether each of names is defined as type: VAR, SHARED or DEF.", Traits: interp.Effect, Fn: defined,
			Returns: types.FormResult(types.UnknownForm, value.Bool)},
		{Name: "undef", Params: "obj, [objType=VAR]", Doc: "Removes the names in obj, or `all` names, of objType VAR, SHARED or DEF.", Traits: interp.Effect | interp.WritesSession, Fn: undef,
			Returns: types.NullResult},
		{Name: "objByName", Params: "name, [sharedVar]", Doc: "The value of the variable or shared variable called name.", Traits: interp.Effect | interp.ReadsSession, Fn: objByName,
			Returns: types.DynamicResult},
		{Name: "objs", Params: "[shared=false]", Doc: "A table of the session's variables, including the shared ones if shared is true.", Traits: interp.Effect, Fn: objs,
			Returns: types.TableResult},
		{
			Name: "share", Params: "table, sharedName, [database], [dbName], [partitionColumn], [readonly=false]",
			Doc: "Makes a table, dictionary or engine thread-safe, and visible to every session as sharedName.", Traits: interp.Effect | interp.TakesHandles | interp.WritesSession, Fn: share,
			Returns: types.NullResult,
		},
	}
}

func readNameKind(c *interp.Call, i int) int {
	kind := c.IntOr(i, kindVariable)
	if kind < kindVariable || kind > kindFunction {
		c.Abort(c.BadArg(i, "VAR, SHARED or DEF"))
	}
	return kind
}

func listNames(s *interp.Session, kind int) []string {
	switch kind {
	case kindVariable:
		return s.VariableNames()
	case kindShared:
		return s.Host.SharedNames()
	default:
		return s.FunctionNames()
	}
}

func defined(c *interp.Call) (value.Value, error) {
	names, kind := c.Texts(0), readNameKind(c, 1)
	definedNames := listNames(c.Session, kind)
	found := value.OfBools(len(names), func(i int) bool {
		if kind == kindFunction {
			_, ok := c.LookupFunction(names[i])
			return ok
		}
		return slices.Contains(definedNames, names[i])
	})
	if c.Arg(0).IsScalar() {
		return found.At(0), nil
	}
	return found.Value(), nil
}

func undef(c *interp.Call) (value.Value, error) {
	kinds := []int{readNameKind(c, 1)}
	fn, _ := value.As[interp.Function](c.Arg(0))
	removeAll := interp.HasTrait(fn, interp.Wildcard)
	if removeAll && !c.Has(1) {
		kinds = append(kinds, kindFunction)
	}
	for _, kind := range kinds {
		names := listNames(c.Session, kind)
		if !removeAll {
			names = c.Texts(0)
		}
		for _, name := range names {
			if err := removeName(c.Thread, name, kind); err != nil {
				return value.Null(), err
			}
		}
	}
	return value.Null(), nil
}

func removeName(th *interp.Thread, name string, kind int) error {
	switch kind {
	case kindVariable:
		th.Session.SetVariable(name, value.Unset())
	case kindFunction:
		th.Session.Undefine(name)
	default:
		x, _ := th.Session.Host.Shared(name)
		if sharer, ok := value.As[interp.Sharer](x); ok {
			if err := sharer.Unshare(th, name); err != nil {
				return err
			}
		}
		th.Session.Host.Unshare(name)
	}
	return nil
}

func objByName(c *interp.Call) (value.Value, error) {
	name := c.Text(0)
	if x, ok := c.Session.Variable(name); ok && !c.BoolOr(1, false) {
		return x, nil
	}
	if x, ok := c.Session.Host.Shared(name); ok && c.BoolOr(1, true) {
		return x, nil
	}
	return value.Null(), fmt.Errorf("there is no variable named %s%s", name,
		interp.FormatSuggestion(name, append(c.Session.VariableNames(), c.Session.Host.SharedNames()...)))
}

func objs(c *interp.Call) (value.Value, error) {
	out := value.Schema{
		Names: []string{"name", "type", "form", "rows", "columns", "bytes", "shared", "extra"},
		Types: []value.Type{value.String, value.String, value.String, value.Long, value.Int, value.Long, value.Bool, value.String},
	}.Empty()
	addRows := func(names []string, lookup func(string) (value.Value, bool), shared bool) {
		for _, name := range names {
			x, _ := lookup(name)
			typeName, form, rows, columns := describeVariable(c, x)
			_, err := c.Append(out.Value(), value.NewString(name), value.NewString(typeName), value.NewString(form.String()),
				value.NewLong(int64(rows)), value.NewInt(columns), value.NewLong(value.Bytes(x)), value.NewBool(shared), value.NewString(""))
			c.Abort(err)
		}
	}
	addRows(c.Session.VariableNames(), c.Session.Variable, false)
	if c.BoolOr(0, false) {
		addRows(c.Session.Host.SharedNames(), c.Session.Host.Shared, true)
	}
	return out.Value(), nil
}

func describeVariable(c *interp.Call, x value.Value) (typeName string, form value.Form, rows, columns int) {
	if m := x.Matrix(); m != nil {
		return x.Type().String(), x.Form(), m.Rows, m.Cols
	}
	if t := x.Table(); t != nil {
		return "BASIC", x.Form(), t.Len(), len(t.Names())
	}
	appender, ok := value.As[interp.Appender](x)
	if !ok {
		return x.Type().String(), x.Form(), x.Len(), 1
	}
	if counted, ok := value.As[interp.RowCounter](x); ok {
		var err error
		rows, err = counted.Rows(c.Thread)
		c.Abort(err)
	}
	if _, plain := appender.(*interp.SharedTable); plain {
		typeName = "BASIC"
	} else {
		typeName = "REALTIME"
	}
	return typeName, value.FormTable, rows, len(appender.Schema().Names)
}

func share(c *interp.Call) (value.Value, error) {
	c.RejectUnsupported(2, 3, 4)
	x, name := c.Arg(0), c.Text(1)
	switch {
	case x.Table() != nil:
		c.Abort(c.ModifyRows(x, nil, func(t *value.Table) error { t.Name = name; return nil }))
		table := interp.NewSharedTable(x.Table())
		table.ReadOnly = c.BoolOr(5, false)
		x = value.NewObject(table)
		// The script's other references to the table must now take the same lock.
		c.ReplaceAliases(c.Arg(0), x)
	case x.Dict() != nil:
		x.Dict().Synchronize()
	case x.Object() == nil:
		return value.Null(), c.BadArg(0, "a table, a dictionary or an engine")
	}
	value.Publish(x)
	if sharer, ok := value.As[interp.Sharer](x); ok {
		if err := sharer.ShareAs(c.Thread, name); err != nil {
			return value.Null(), err
		}
	}
	// A variable of the same name would shadow the shared one.
	c.Session.SetVariable(name, value.Unset())
	c.Session.Host.Share(name, x)
	return value.Null(), nil
}
