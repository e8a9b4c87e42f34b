package databases

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/database"
)

// Statements runs create and drop statements for stored tables. It implements query.Databases.
type Statements struct{ Streams *stream.Runtime }

func (s Statements) getDatabaseSet(th *interp.Thread) (*database.Set, error) {
	if err := th.CheckExternalAccess("a database"); err != nil {
		return nil, err
	}
	return s.Streams.Databases.DatabaseSet()
}

// CreateDatabase creates a database under its own name, or as a schema of a catalog.
func (s Statements) CreateDatabase(th *interp.Thread, path []string, stmt *lang.CreateDatabase, scope interp.Scope) error {
	set, err := s.getDatabaseSet(th)
	if err != nil {
		return err
	}
	levels, err := evalLevels(th, stmt.PartitionBy, scope)
	if err != nil {
		return err
	}
	options := map[string]string{"engine": "", "atomic": "", "chunkgranularity": ""}
	err = forEachOption(th, stmt.Options, scope, func(name string, x value.Value) error {
		if _, known := options[strings.ToLower(name)]; !known {
			return fmt.Errorf("a database has no option %s", name)
		}
		options[strings.ToLower(name)] = value.ScalarText(x)
		return nil
	})
	settings, settingsErr := parseSettings(options["engine"], options["atomic"], options["chunkgranularity"])
	if err = errors.Join(err, settingsErr); err != nil {
		return err
	}
	if schema := stream.SchemaName(th.Session.Catalog, path); schema != "" {
		return s.Streams.Databases.CreateSchema(th.Context(), schema, levels, settings)
	} else if len(path) > 1 {
		return fmt.Errorf("%s is not a valid database name", strings.Join(path, "."))
	}
	_, err = set.Create(path[0], levels, settings)
	return err
}

func evalLevels(th *interp.Thread, schemes []lang.Expr, scope interp.Scope) (levels []database.Level, err error) {
	for _, e := range schemes {
		kind := database.Seq
		call, ok := e.(*lang.Call)
		for _, k := range []database.Kind{database.Value, database.Range, database.List, database.Hash} {
			if ok && len(call.Args) == 1 && call.Args[0].Value != nil && strings.EqualFold(lang.Print(call.Fn), k.String()) {
				kind = k
			}
		}
		if kind == database.Seq {
			return nil, fmt.Errorf("%s must be one of VALUE(values), RANGE(bounds), LIST(lists) and HASH([type, count])", lang.Print(e))
		}
		scheme, err := th.Eval(call.Args[0].Value, scope)
		if err != nil {
			return nil, err
		}
		schemeLevels, err := parseLevels(kind, scheme)
		if err != nil {
			return nil, err
		}
		levels = append(levels, schemeLevels...)
	}
	return levels, nil
}

func forEachOption(th *interp.Thread, options []lang.Arg, scope interp.Scope, apply func(name string, x value.Value) error) error {
	for _, option := range options {
		if option.Name == "" {
			return errors.New("an option must be written name=value")
		}
		x, err := th.Eval(option.Value, scope)
		if err == nil {
			err = apply(option.Name, x)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CreateTable creates a stored table.
func (s Statements) CreateTable(th *interp.Thread, path []string, schema value.Schema, stmt *lang.CreateTable, scope interp.Scope) error {
	if _, err := s.getDatabaseSet(th); err != nil {
		return err
	}
	db, err := s.Streams.Databases.ResolveDatabase(th.Session.Catalog, path[:len(path)-1])
	if err != nil {
		return err
	}
	def := database.Definition{Schema: schema, Comments: map[string]string{}}
	for _, e := range stmt.PartitionBy {
		names, err := evalPartitionColumns(th, e, scope)
		if err != nil {
			return err
		}
		def.PartitionBy = append(def.PartitionBy, names...)
	}
	err = forEachOption(th, stmt.Options, scope, func(name string, x value.Value) error { return setOption(&def, name, x) })
	for _, column := range stmt.Columns {
		err = errors.Join(err, forEachOption(th, column.Options, scope, func(name string, x value.Value) error {
			switch strings.ToLower(name) {
			case "comment":
				def.Comments[column.Name] = x.Text()
			case "compress", "index", "indexes":
			default:
				return fmt.Errorf("a column has no option %s", name)
			}
			return nil
		}))
	}
	if err == nil {
		_, err = db.CreateTable(path[len(path)-1], def)
	}
	return err
}

// evalPartitionColumns evaluates an item of partitioned by: a column name, bare or quoted.
func evalPartitionColumns(th *interp.Thread, e lang.Expr, scope interp.Scope) ([]string, error) {
	switch e := e.(type) {
	case *lang.Ident:
		return []string{e.Name}, nil
	case *lang.Call:
		return nil, errPartitionFunction
	}
	x, err := th.Eval(e, scope)
	if err != nil {
		return nil, err
	}
	return parseColumnNames("partitioned by", x)
}

// Drop removes a database or a stored table.
func (s Statements) Drop(th *interp.Thread, path []string, stmt *lang.Drop) error {
	set, err := s.getDatabaseSet(th)
	if err != nil {
		return err
	}
	table := path[len(path)-1]
	if !stmt.Database {
		path = path[:len(path)-1]
	}
	if stmt.IfExists {
		db, err := set.Database(s.Streams.Databases.ResolveDatabaseName(th.Session.Catalog, path))
		if db == nil || !stmt.Database && !db.HasTable(table) {
			return err
		}
	}
	db, err := s.Streams.Databases.ResolveDatabase(th.Session.Catalog, path)
	if err != nil {
		return err
	}
	if stmt.Database {
		return s.Streams.Databases.DropDatabase(th.Context(), db.Name())
	}
	return db.DropTable(table)
}
