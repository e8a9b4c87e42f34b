// Package databases declares the functions and statements of stored tables.
package databases

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/database"
)

const (
	readTraits  = interp.Effect | interp.TakesHandles
	writeTraits = readTraits | interp.Silent
)

type binding struct{ streams *stream.Runtime }

// Builtins returns the functions for the databases in a runtime's data directory.
func Builtins(streams *stream.Runtime) []interp.Builtin {
	b := binding{streams}
	return slices.Concat(b.databaseBuiltins(), b.tableBuiltins(), b.partitionBuiltins(), b.schemaBuiltins(), b.textBuiltins(), sourceBuiltins())
}

func (b binding) databaseBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "database", Traits: readTraits, Fn: b.database,
			Params:  "[directory], [partitionType], [partitionScheme], [locations], [engine='OLAP'], [atomic='TRANS'], [chunkGranularity='TABLE']",
			Doc:     "Opens the database with a name such as dfs://trades, or creates it with a partition scheme. Without a name it is in memory.",
			Returns: types.DynamicResult},
		{Name: "existsDatabase", Params: "dbUrl", Traits: readTraits, Doc: "Whether a database with this name exists.",
			Fn: func(c *interp.Call) (value.Value, error) { return value.NewBool(b.findDatabase(c, 0) != nil), nil }, Returns: types.ScalarResult(value.Bool)},
		{Name: "dropDatabase", Params: "dbDir", Traits: writeTraits, Doc: "Deletes a database with all its tables.",
			Returns: types.NullResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), b.streams.Databases.DropDatabase(c.Context(), b.requireDatabase(c, 0).Name())
			}},
		{Name: "getDFSDatabases", Aliases: []string{"getClusterDFSDatabases"}, Params: "[includeSysDb=true]", Traits: readTraits,
			Doc:     "The names of all databases.",
			Returns: types.VectorResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				return mapToStrings(b.listDatabases(c), (*database.Database).Name).Value(), nil
			}},
		{Name: "flushOLAPCache", Aliases: []string{"flushTSDBCache", "flushPKEYCache", "purgeCacheEngine"}, Traits: writeTraits,
			Doc: "Flushes the write buffers of all stored tables to Parquet files. Buffered rows are durable without it.",
			Fn:  func(c *interp.Call) (value.Value, error) { return value.Null(), b.getDatabaseSet(c).Flush(c.Context()) }, Returns: types.NullResult},
	}
}

func mapToStrings[T any](items []T, text func(T) string) *value.Vector {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = text(item)
	}
	return value.Of(value.String, out)
}

func (b binding) getDatabaseSet(c *interp.Call) *database.Set {
	set, err := b.streams.Databases.DatabaseSet()
	c.Abort(err)
	return set
}

func (b binding) listDatabases(c *interp.Call) []*database.Database {
	all, err := b.getDatabaseSet(c).Databases()
	c.Abort(err)
	return all
}

// findDatabase returns the database that argument i is or names, or nil.
func (b binding) findDatabase(c *interp.Call, i int) *database.Database {
	if db, ok := value.As[*database.Database](c.Arg(i)); ok {
		return db
	}
	if !c.Arg(i).Type().IsText() {
		c.Abort(c.BadArg(i, "a database or its name"))
	}
	db, err := b.getDatabaseSet(c).Database(c.Text(i))
	c.Abort(err)
	return db
}

func (b binding) requireDatabase(c *interp.Call, i int) *database.Database {
	db := b.findDatabase(c, i)
	if db == nil {
		c.Abort(fmt.Errorf("there is no database %s", c.Text(i)))
	}
	return db
}

func (b binding) database(c *interp.Call) (value.Value, error) {
	name := c.TextOr(0, "")
	settings, err := parseSettings(c.TextOr(4, ""), c.TextOr(5, ""), c.TextOr(6, ""))
	c.Abort(err)
	var levels []database.Level
	switch {
	case c.Has(1):
		kind := c.Int(1)
		if kind < int(database.Seq) || kind > int(database.Hash) {
			return value.Null(), c.BadArg(1, "VALUE, RANGE, HASH, LIST, COMPO or SEQ")
		}
		levels, err = parseLevels(database.Kind(kind), c.Arg(2))
		c.Abort(err)
	case c.Has(2):
		return value.Null(), errors.New("partitionScheme needs a partitionType")
	case name == "":
	case b.findDatabase(c, 0) != nil:
		return value.NewObject(b.findDatabase(c, 0)), nil
	case strings.HasPrefix(name, "dfs://"):
		return value.Null(), fmt.Errorf("there is no database %s; to create it, give partitionType and partitionScheme", name)
	}
	if name == "" {
		return value.NewObject(database.InMemory(levels)), nil
	}
	db, err := b.getDatabaseSet(c).Create(name, levels, settings)
	c.Abort(err)
	return value.NewObject(db), nil
}

func parseSettings(engine, atomic, granularity string) (database.Settings, error) {
	var errs []error
	parseChoice := func(option, text string, choices ...string) string {
		if text = strings.ToUpper(text); text != "" && !slices.Contains(choices, text) {
			errs = append(errs, fmt.Errorf("%s must be one of %s, got %q", option, strings.Join(choices, ", "), text))
		}
		return text
	}
	settings := database.Settings{
		Engine:      parseChoice("engine", engine, "OLAP", "TSDB", "PKEY", "IOTDB", "IMOLTP"),
		Atomic:      parseChoice("atomic", atomic, "TRANS", "CHUNK"),
		Granularity: parseChoice("chunkGranularity", granularity, "TABLE", "DATABASE"),
	}
	return settings, errors.Join(errs...)
}

// parseLevels parses a partition scheme. SEQ, which does not partition by any column, has no levels.
func parseLevels(kind database.Kind, scheme value.Value) (levels []database.Level, err error) {
	items := value.AsVector(scheme)
	var level database.Level
	switch kind {
	case database.Seq:
		return nil, nil
	case database.Compo:
		for _, item := range items.Values() {
			db, ok := value.As[*database.Database](item)
			if !ok || len(db.Levels()) != 1 || items.Len() < 2 {
				return nil, errors.New("a COMPO scheme is two or more databases of one level each, as in [byDate, bySymbol]")
			}
			levels = append(levels, db.Levels()[0])
		}
		return levels, nil
	case database.Hash:
		if items.Len() != 2 || !items.At(1).Type().IsInteger() {
			return nil, errHashScheme
		}
		t, ok := interp.TypeOf(items.At(0))
		if !ok {
			return nil, errHashScheme
		}
		level, err = database.NewHashLevel(t, items.At(1).Long())
	default:
		if items.Type() == value.Any && kind != database.List {
			items = value.Pack(items.Values())
		}
		level, err = database.NewLevel(kind, items)
	}
	return []database.Level{level}, err
}

var errHashScheme = errors.New("a HASH scheme is a type and a number of partitions, as in [SYMBOL, 10]")
