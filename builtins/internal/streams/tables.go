package streams

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/tables"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/graph"
)

func (a api) tableBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "streamTable", Params: "X, [args...]", Traits: interp.UsesArgLabels, Fn: a.makeTableConstructor(0, false),
			Doc: "An append-only table that can be subscribed to once it is shared. It takes the arguments of table.", Returns: types.DynamicResult},
		{Name: "keyedStreamTable", Params: "keyColumn, X, [args...]", Traits: interp.UsesArgLabels, Fn: a.makeTableConstructor(1, false),
			Doc: "A stream table that keeps the first row of each key.", Returns: types.DynamicResult},
		{Name: "latestKeyedStreamTable", Params: "keyColumns, timeColumn, X, [args...]", Traits: interp.UsesArgLabels, Fn: a.makeTableConstructor(2, false),
			Doc: "A stream table that accepts only rows newer than the last of their key.", Returns: types.DynamicResult},
		{Name: "changelogStreamTable", Params: "keyColumn, X, [args...]", Traits: interp.UsesArgLabels, Fn: a.makeTableConstructor(1, true),
			Doc: "A stream table that publishes every row, and whose queries show the last row of each key.", Returns: types.DynamicResult},
		{Name: "getStreamTableChangelog", Params: "streamTable", Traits: interp.TakesHandles, Fn: getChangelog,
			Doc: "Every row of a changelog stream table, marked N if its key was new and U if not.", Returns: types.TableResult},
		{Name: "dropStreamTable", Params: "tableName, [force=false]", Doc: "Deletes a shared or persisted stream table that has no subscribers.",
			Returns: types.NullResult,
			Fn: wrapVoidFunc(func(c *interp.Call) error {
				return a.broker.DropTable(c.Context(), c.Text(0), c.BoolOr(1, false))
			})},
		{Name: "existsStreamTable", Params: "tableName", Fn: a.existsStreamTable, Doc: "Whether a variable, a shared variable or a persisted table of that name is a stream table.",
			Returns: types.ScalarResult(value.Bool)},
		{Name: "setStreamTableFilterColumn", Params: "streamTable, columnName", Traits: interp.TakesHandles, Fn: wrapVoidFunc(setFilterColumn),
			Doc: "Sets the column that the filter of subscribeTable tests.", Returns: types.NullResult},
		{Name: "getStreamTableFilterColumn", Params: "streamTable", Traits: interp.TakesHandles, Doc: "The column that the filter of subscribeTable tests.",
			Returns: types.ScalarResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.NewString(readTableArg(c, 0).Settings().FilterColumn), nil
			}},
		{Name: "setStreamTableTimestamp", Params: "streamTable, columnName", Traits: interp.TakesHandles, Fn: wrapVoidFunc(setTimestampColumn),
			Doc: "Makes a stream table fill its last column with the time of each append.", Returns: types.NullResult},
	}
}

// makeTableConstructor returns a builtin whose first keyArgCount arguments name the key and time columns.
func (a api) makeTableConstructor(keyArgCount int, isChangelog bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		options := graph.TableOptions{Changelog: isChangelog}
		for i, names := range []*[]string{&options.Key, &options.Time}[:keyArgCount] {
			if *names = c.Texts(i); len(*names) == 0 {
				return value.Null(), c.BadArg(i, "one or more column names")
			}
		}
		rows, err := tables.FromArgs(c, keyArgCount)
		if err != nil {
			return value.Null(), err
		}
		for _, name := range options.Key {
			if v := rows.Column(name); v != nil && v.Type().Storage() == value.StoreValue {
				return value.Null(), fmt.Errorf("the key column %s cannot be of type %s", name, v.Type())
			}
		}
		t, err := a.broker.NewTable(rows, options)
		if err != nil {
			return value.Null(), err
		}
		return value.NewObject(t), nil
	}
}

func getChangelog(c *interp.Call) (value.Value, error) {
	t := readTableArg(c, 0).Handle()
	key, err := t.Schema().Indexes(graph.ChangelogKey(t.Stored)...)
	if err != nil || len(key) == 0 {
		return value.Null(), c.BadArg(0, "a table made by changelogStreamTable")
	}
	c.Abort(c.WaitIdle(t))
	rows, err := t.Stored.Snapshot(nil)
	c.Abort(err)
	_, ids := value.Group(rows.Pick(key)...)
	kinds, keyCount := slices.Repeat([]int8{'U'}, len(ids)), int32(0)
	for row, id := range ids {
		if id == keyCount {
			kinds[row] = 'N'
			keyCount++
		}
	}
	out, err := value.NewTable(append([]string{"changelog_type"}, rows.Names()...), append([]*value.Vector{value.Of(value.Char, kinds)}, rows.Columns()...))
	c.Abort(err)
	return out.Value(), nil
}

func (a api) existsStreamTable(c *interp.Call) (value.Value, error) {
	name := c.Text(0)
	x, _ := c.Session.Variable(name)
	_, found := value.As[*classic.Table](x)
	for _, stored := range a.broker.ListPersistedTables() {
		found = found || stored.Name() == name
	}
	return value.NewBool(found || a.broker.FindSharedTable(name) != nil), nil
}

func setFilterColumn(c *interp.Call) error {
	t := readTableArg(c, 0)
	schema := t.Schema()
	index := readColumnArg(c, 1, schema)
	if typ := schema.Types[index]; !typ.IsText() && !typ.IsInteger() && !typ.IsTemporal() {
		return fmt.Errorf("the filter column must hold text, integers or times, but %s is %s", schema.Names[index], typ)
	}
	return t.Configure(func(s *classic.Settings) { s.FilterColumn = schema.Names[index] })
}

func setTimestampColumn(c *interp.Call) error {
	t := readTableArg(c, 0)
	schema := t.Schema()
	index := readColumnArg(c, 1, schema)
	typ := schema.Types[index]
	if index == 0 || index != len(schema.Names)-1 || !typ.IsTemporal() {
		return errors.New("the timestamp column must be temporal, and the last of at least two columns")
	}
	return t.Configure(func(s *classic.Settings) { s.HasTimestamp = true })
}
