package query

import (
	"errors"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// ddlExecutor runs create, alter and drop statements.
type ddlExecutor struct {
	ev *evaluator
	// databases is nil in a runtime without stored databases.
	databases Databases
}

// evalPath returns the components of a dotted name. A variable that holds a string is replaced by that string.
func (d ddlExecutor) evalPath(e lang.Expr) ([]string, error) {
	switch e := e.(type) {
	case *lang.Member:
		path, err := d.evalPath(e.X)
		return append(path, e.Name), err
	case *lang.Ident:
		if x, _ := lookupIn(d.ev.scope, e.Name); x.Text() != "" {
			return []string{x.Text()}, nil
		}
		return []string{e.Name}, nil
	}
	x, err := d.ev.eval(e)
	if err == nil && x.Text() == "" {
		err = errorAt(e, "expected a name, got %s", value.Describe(x))
	}
	return []string{x.Text()}, err
}

func (d ddlExecutor) evalColumnDefs(defs ...lang.ColumnDef) (value.Schema, error) {
	var schema value.Schema
	for _, def := range defs {
		t, ok := interp.TypeOf(value.NewString(lang.Print(def.Type)))
		if !ok {
			x, err := d.ev.eval(def.Type)
			if t, ok = interp.TypeOf(x); err != nil || !ok {
				return schema, errorAt(def.Type, "%s is not a data type", lang.Print(def.Type))
			}
		}
		if schema.Index(def.Name) >= 0 {
			return schema, errorAt(def, "duplicate column name %s", def.Name)
		}
		schema.Names, schema.Types = append(schema.Names, def.Name), append(schema.Types, t)
	}
	return schema, nil
}

var errNoDatabases = errors.New("stored databases are not available in this runtime")

// assignVariable sets a variable in the statement's scope. An unset x removes it.
func (d ddlExecutor) assignVariable(name string, x value.Value) {
	scope, ok := d.ev.scope.(interface {
		Assign(string, value.Value) bool
	})
	if !ok || !scope.Assign(name, x) {
		d.ev.th.Session.SetVariable(name, x)
	}
}

func (d ddlExecutor) createTable(s *lang.CreateTable) error {
	path, err := d.evalPath(s.Name)
	if err != nil {
		return err
	}
	schema, err := d.evalColumnDefs(s.Columns...)
	switch {
	case err != nil:
		return err
	case len(schema.Names) == 0:
		return errorAt(s, "a table requires at least one column")
	case len(path) > 1 && d.databases == nil:
		return withPosition(s, errNoDatabases)
	case len(path) > 1:
		return withPosition(s, d.databases.CreateTable(d.ev.th, path, schema, s, d.ev.scope))
	case s.PartitionBy != nil:
		return errorAt(s, "an in-memory table cannot be partitioned")
	case s.Options != nil:
		return errorAt(s, "the option %s is not supported for an in-memory table", s.Options[0].Name)
	}
	d.assignVariable(path[0], schema.Empty().Value())
	return nil
}

func (d ddlExecutor) createDatabase(s *lang.CreateDatabase) error {
	path, err := d.evalPath(s.Name)
	if err != nil {
		return err
	}
	if d.databases == nil {
		return withPosition(s, errNoDatabases)
	}
	return withPosition(s, d.databases.CreateDatabase(d.ev.th, path, s, d.ev.scope))
}

func (d ddlExecutor) alterTable(s *lang.AlterTable) error {
	target, _, err := newSourceReader(d.ev).resolveSource(s.Table)
	if err != nil {
		return err
	}
	switch s.Action {
	case "add":
		columns, err := d.evalColumnDefs(s.Column)
		if err != nil {
			return err
		}
		return withPosition(s, AddColumns(d.ev.th, target, columns))
	case "drop":
		return withPosition(s, DropColumns(d.ev.th, target, []string{s.Column.Name}))
	default:
		return withPosition(s, RenameColumns(d.ev.th, target, []string{s.Column.Name}, []string{s.NewName}))
	}
}

func (d ddlExecutor) dropTableOrDatabase(s *lang.Drop) error {
	path, err := d.evalPath(s.Name)
	if err != nil {
		return err
	}
	if s.Database || len(path) > 1 {
		if d.databases == nil {
			return withPosition(s, errNoDatabases)
		}
		return withPosition(s, d.databases.Drop(d.ev.th, path, s))
	}
	x, known := lookupIn(d.ev.scope, path[0])
	switch {
	case known && interp.IsTable(x):
		d.assignVariable(path[0], value.Unset())
	case known || !s.IfExists:
		return errorAt(s, "there is no table variable %s", path[0])
	}
	return nil
}
