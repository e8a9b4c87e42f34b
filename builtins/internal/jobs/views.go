package jobs

import (
	"fmt"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

func (q *Jobs) viewBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "addFunctionView", Params: "[udf], [moduleName]", Traits: interp.Effect, Fn: q.addFunctionView,
			Doc: "Let every session call a function, or those of a module.", Returns: types.NullResult},
		{Name: "dropFunctionView", Params: "name, [isNamespace=false]", Traits: interp.Effect, Fn: q.dropFunctionView,
			Doc: "Remove a function view, or those of a module.", Returns: types.NullResult},
		{Name: "getFunctionViews", Traits: interp.Effect, Fn: getFunctionViews, Doc: "The function views, as a table.", Returns: types.TableResult},
	}
}

func (q *Jobs) addFunctionView(c *interp.Call) (value.Value, error) {
	var functions []*interp.Func
	argIndex := 0
	if !c.Has(0) && c.Has(1) {
		argIndex = 1
	}
	for _, item := range c.Vector(argIndex).Values() {
		if fn, ok := value.As[*interp.Func](item); ok && fn.Def.Name != "" {
			functions = append(functions, fn)
			continue
		} else if !item.Type().IsText() {
			return value.Null(), c.BadArg(argIndex, "functions that a script has named, or a module's name")
		}
		module, err := c.Session.ModuleFunctions(item.Text())
		c.Abort(err)
		functions = append(functions, module...)
	}
	views := make([]interp.View, len(functions))
	var changes []store.Change
	for i, fn := range functions {
		view := interp.View{
			Name: fn.FuncName(), Body: lang.Print(fn.Def), Owner: c.Session.Identity().User, Created: c.Now(),
			Load: func() (*interp.Func, error) { return fn, nil },
		}
		if views[i] = view; q.catalog != nil {
			encoded, err := encodeFunctions(c.Thread, fn)
			stored := storedView{storageVersion, view.Name, view.Body, view.Owner, view.Created, encoded}
			changes = append(changes, makeCatalogChange(c.Thread, "function view "+view.Name, viewPrefix+view.Name, stored, err))
		}
	}
	q.viewsMu.Lock()
	defer q.viewsMu.Unlock()
	if len(changes) > 0 {
		c.Abort(q.catalog.Commit(changes...))
	}
	for _, view := range views {
		c.Session.Host.AddView(view)
	}
	return value.Null(), nil
}

func (q *Jobs) dropFunctionView(c *interp.Call) (value.Value, error) {
	name, isModule := c.Text(0), c.BoolOr(1, false)
	matches := func(view string) bool {
		return isModule && strings.HasPrefix(view, name+"::") || !isModule && view == name
	}
	q.viewsMu.Lock()
	defer q.viewsMu.Unlock()
	var changes []store.Change
	for _, view := range c.Session.Host.Views() {
		if matches(view.Name) {
			changes = append(changes, store.Delete(viewPrefix+view.Name))
		}
	}
	if len(changes) == 0 {
		return value.Null(), fmt.Errorf("there is no function view %s", name)
	}
	if q.catalog != nil {
		c.Abort(q.catalog.Commit(changes...))
	}
	c.Session.Host.DropViews(matches)
	return value.Null(), nil
}

func getFunctionViews(c *interp.Call) (value.Value, error) {
	out := report.New(c, "name STRING, body STRING, owner STRING, createTime TIMESTAMP")
	for _, view := range c.Session.Host.Views() {
		out.Add(value.NewString(view.Name), value.NewString(view.Body), value.NewString(view.Owner), report.Time(view.Created))
	}
	return out.Value(), nil
}
