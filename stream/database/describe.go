package database

import (
	"cmp"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// describeEach returns a scalar for one item, and a vector or tuple for several.
func describeEach[T any](items []T, describe func(T) value.Value) value.Value {
	values := make([]value.Value, len(items))
	for i, item := range items {
		values[i] = describe(item)
	}
	if len(values) == 1 {
		return values[0]
	}
	return value.Pack(values).Value()
}

// listEffectiveLevels returns the scheme, including the VALUE partitions that appends have created.
func (db *Database) listEffectiveLevels() ([]Level, error) {
	levels := slices.Clone(db.Levels())
	tables, err := db.Tables()
	if err != nil {
		return nil, err
	}
	var keys []partitionKey
	for _, t := range tables {
		if t.committer.loadTable() != nil || len(t.state.def.Load().partitionIndexes) == 0 {
			continue // a corrupt table is reported when it is used
		}
		keys = append(keys, t.state.listKeys(includeAll)...)
	}
	for i, l := range levels {
		if l.Kind != Value || len(keys) == 0 {
			continue
		}
		partitionValues := make([]value.Value, len(keys))
		for j, k := range keys {
			partitionValues[j] = k[i]
		}
		// A LONG column may hold values outside the range of the scheme's type.
		if all, err := l.unionValues(value.Pack(partitionValues)); err == nil {
			levels[i].Values = all
		}
	}
	return levels, nil
}

func (db *Database) describeScheme(result *value.Dict) error {
	levels, err := db.listEffectiveLevels()
	if err != nil || len(levels) == 0 {
		return err
	}
	result.Put("partitionSchema", describeEach(levels, Level.describeScheme))
	result.Put("partitionSites", value.Null())
	result.Put("partitionType", describeEach(levels, func(l Level) value.Value { return value.NewInt(int(l.Kind)) }))
	result.Put("partitionTypeName", describeEach(levels, func(l Level) value.Value { return value.NewString(l.Kind.String()) }))
	result.Put("partitionColumnType", describeEach(levels, func(l Level) value.Value { return value.NewInt(int(l.Type)) }))
	return nil
}

func (db *Database) describeSettings(result *value.Dict) {
	result.Put("engineType", value.NewString(cmp.Or(db.settings.Engine, "OLAP")))
	result.Put("chunkGranularity", value.NewString(cmp.Or(db.settings.Granularity, "TABLE")))
}

// Describe adds the database's entries to the result of schema().
func (db *Database) Describe(_ *interp.Thread, result *value.Dict) error {
	result.Put("databaseDir", value.NewString(db.name))
	db.describeSettings(result)
	result.Put("atomic", value.NewString(cmp.Or(db.settings.Atomic, "TRANS")))
	return db.describeScheme(result)
}

// Describe adds the table's entries and column comments to the result of schema().
func (t *Table) Describe(_ *interp.Thread, result *value.Dict) error {
	def := t.state.def.Load()
	if columns, _ := result.Lookup(value.NewString("colDefs")); columns.Table() != nil {
		comments := make([]string, len(def.Schema.Names))
		for i, name := range def.Schema.Names {
			comments[i] = def.Comments[name]
		}
		if err := columns.Table().SetColumn("comment", value.Of(value.String, comments)); err != nil {
			return err
		}
	}
	if !t.InMemory() {
		result.Put("dbUrl", value.NewString(t.db.name))
		result.Put("tableName", value.NewString(t.Name()))
		result.Put("tableComment", value.NewString(def.Comment))
		t.db.describeSettings(result)
	}
	if sortBy := value.Of(value.String, slices.Clone(def.SortBy)).Value(); def.Primary {
		result.Put("primaryKey", sortBy)
	} else if len(def.SortBy) > 0 {
		result.Put("sortColumns", sortBy)
		result.Put("keepDuplicates", value.NewString(def.Keep.String()))
	}
	if len(def.partitionIndexes) == 0 {
		return nil
	}
	result.Put("partitionColumnIndex", describeEach(def.partitionIndexes, value.NewInt))
	result.Put("partitionColumnName", describeEach(def.partitionIndexes, func(index int) value.Value { return value.NewString(def.Schema.Names[index]) }))
	return t.db.describeScheme(result)
}

// FindLevel returns the level of a partitioning column, including the VALUE partitions that appends have created.
func (t *Table) FindLevel(column string) (Level, bool) {
	index := value.ColumnIndex(t.state.def.Load().PartitionBy, column)
	levels, err := t.db.listEffectiveLevels()
	if index < 0 || err != nil {
		return Level{}, false
	}
	return levels[index], true
}
