package session

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// dialectVersion is the DolphinDB version whose manual dosh follows. Scripts compare it.
const dialectVersion = "3.00.5"

func scriptBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "run", Params: "scriptFile, [newSession=false], [clean=true]", Doc: "Runs scriptFile, then removes the variables that it created unless clean is false.", Traits: interp.Effect | interp.WritesSession | interp.DynamicCode, Fn: run,
			Returns: types.DynamicResult},
		{Name: "runScript", Params: "script", Doc: "Runs the string script in this session.", Traits: interp.Effect | interp.WritesSession | interp.DynamicCode, Fn: runScript,
			Returns: types.DynamicResult},
		{Name: "loadModule", Params: "name, [moduleDir]", Doc: "Loads or reloads module name from moduleDir or the module path, and imports it.", Traits: interp.Effect, Fn: loadModule,
			Returns: types.NullResult},
		{Name: "loadModuleFromScript", Params: "moduleNamespace, moduleScript, [reload=false]", Doc: "Defines the modules moduleNamespace from the source text moduleScript.", Traits: interp.Effect, Fn: loadModuleFromScript,
			Returns: types.NullResult},
		{Name: "scriptArgs", Doc: "The command-line arguments after the script name, as a STRING vector.", Traits: interp.Effect, Fn: scriptArgs,
			Returns: types.VectorResult(value.String)},
		{Name: "version", Doc: "The language version that dosh follows, followed by the platform.", Fn: version,
			Traits: interp.Elementwise | interp.Opaque, Returns: types.ScalarResult(value.String)},
	}
}

func run(c *interp.Call) (value.Value, error) {
	th := c.Thread
	if c.BoolOr(1, false) {
		th = c.Fork()
		th.Session = c.Session.Host.NewSession(c.Session)
	}
	existingNames := map[string]bool{}
	for _, name := range th.Session.VariableNames() {
		existingNames[name] = true
	}
	_, err := th.RunFile(c.Text(0))
	for _, name := range th.Session.VariableNames() {
		if !existingNames[name] && c.BoolOr(2, true) {
			th.Session.SetVariable(name, value.Unset())
		}
	}
	return value.Null(), err
}

func runScript(c *interp.Call) (value.Value, error) {
	return c.Run(&lang.Source{Name: "runScript", Text: c.Text(0)})
}

func loadModule(c *interp.Call) (value.Value, error) {
	return value.Null(), c.Session.LoadModule(c.Text(0), c.TextOr(1, ""))
}

func loadModuleFromScript(c *interp.Call) (value.Value, error) {
	names, texts := c.Texts(0), c.Texts(1)
	if len(names) != len(texts) {
		return value.Null(), errors.New("moduleNamespace and moduleScript must have equal length")
	}
	modules := make([]interp.Module, len(names))
	for i, name := range names {
		script, err := lang.Parse(&lang.Source{Name: name, Text: texts[i]})
		c.Abort(err)
		modules[i] = interp.Module{Name: name, Stmts: script.Stmts}
	}
	return value.Null(), c.Session.DefineModules(c.BoolOr(2, false), modules...)
}

func version(*interp.Call) (value.Value, error) {
	return value.NewString(fmt.Sprintf("%s dosh %s %s", dialectVersion, strings.ToUpper(runtime.GOOS), runtime.GOARCH)), nil
}

func scriptArgs(c *interp.Call) (value.Value, error) {
	return value.OfStrings(value.String, slices.Clone(c.Session.Host.Args)).Value(), nil
}
