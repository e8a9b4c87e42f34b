package streams

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/builtins/internal/temporal"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
)

const (
	persistParams = "[asynWrite=true], [compress=true], [cacheSize], [retentionMinutes], [flushMode=0], "
	purgeParams   = "[cachePurgeTimeColumn], [cachePurgeInterval], [cacheRetentionTime]"

	minCacheRows = 1000
)

func (a api) storageBuiltins() []interp.Builtin {
	all := []interp.Builtin{
		{Name: "enableTableShareAndPersistence", Params: "table, tableName, " + persistParams + "[preCache], " + purgeParams,
			Doc:    "Shares a stream table and persists it in the data directory. Rows persisted earlier under that name are restored.",
			Traits: interp.WritesSession, Returns: types.NullResult,
			Fn: wrapVoidFunc(func(c *interp.Call) error {
				err := readTableArg(c, 0).Persist(c.Text(1), readPersistenceOptions(c, 2))
				if err == nil {
					c.Session.SetVariable(c.Text(1), value.Unset()) // the variable would shadow the shared table
				}
				return err
			})},
		{Name: "enableTablePersistence", Params: "table, " + persistParams + purgeParams + ", [preCache]",
			Doc:     "Persists a shared stream table in the data directory.",
			Returns: types.NullResult,
			Fn: wrapVoidFunc(func(c *interp.Call) error {
				t := readTableArg(c, 0)
				if t.Settings().Name == "" {
					return errors.New("the table must be shared first, since it is persisted under its shared name")
				}
				return t.Persist(t.Settings().Name, readPersistenceOptions(c, 1))
			})},
		{Name: "disableTablePersistence", Params: "table", Doc: "Keeps a stream table's further rows in memory only.",
			Fn: wrapVoidFunc(func(c *interp.Call) error { return readTableArg(c, 0).Unpersist(c.Context(), false) }), Returns: types.NullResult},
		{Name: "clearTablePersistence", Params: "table", Doc: "Keeps a stream table in memory only, and deletes it from the data directory.",
			Fn: wrapVoidFunc(func(c *interp.Call) error { return readTableArg(c, 0).Unpersist(c.Context(), true) }), Returns: types.NullResult},
		{Name: "enableTableCachePurge", Params: "table, [cacheSize], " + purgeParams,
			Doc: "Makes a stream table in memory discard its oldest rows, by count or by time.",
			Fn:  wrapVoidFunc(func(c *interp.Call) error { return readTableArg(c, 0).EnablePurge(readPurgePolicy(c, 1)) }), Returns: types.NullResult},
		{Name: "enableTableShareAndCachePurge", Params: "table, tableName, [cacheSize], " + purgeParams,
			Doc:    "Shares a stream table, and makes it discard its oldest rows.",
			Traits: interp.WritesSession, Returns: types.NullResult,
			Fn: wrapVoidFunc(func(c *interp.Call) error {
				options := readPurgePolicy(c, 2)
				if _, err := c.CallNamed("share", c.Arg(0), value.NewString(c.Text(1))); err != nil {
					return err
				}
				return readTableArg(c, 0).EnablePurge(options)
			})},
		{Name: "getStreamTableCacheOffset", Params: "streamTable", Doc: "The number of a stream table's rows that have been purged.",
			Returns: types.ScalarResult(value.Long),
			Fn: func(c *interp.Call) (value.Value, error) {
				first, _ := readTableArg(c, 0).Handle().Stored.Bounds()
				return value.NewLong(first), nil
			}},
	}
	for i := range all {
		all[i].Traits |= interp.TakesHandles
	}
	return all
}

func readCacheSize(c *interp.Call, i int) int {
	size := c.IntOr(i, 0)
	if size < 0 {
		c.Abort(c.BadArg(i, "a number of rows"))
	}
	if size == 0 {
		return 0
	}
	return max(size, minCacheRows)
}

// readPersistenceOptions reads persistParams, which start at index i.
func readPersistenceOptions(c *interp.Call, i int) classic.PersistenceOptions {
	flushMode := c.IntOr(i+4, 0)
	if flushMode != 0 && flushMode != 1 {
		c.Abort(c.BadArg(i+4, "0 or 1"))
	}
	return classic.PersistenceOptions{
		Async: c.BoolOr(i, true), Compress: c.BoolOr(i+1, true), CacheSize: readCacheSize(c, i+2),
		Retention: readRetention(c, i+3), SyncAppends: flushMode == 1,
	}
}

// readPurgePolicy reads cacheSize and purgeParams, which start at index i.
func readPurgePolicy(c *interp.Call, i int) classic.PurgePolicy {
	schema, p := readTableArg(c, 0).Schema(), classic.PurgePolicy{MaxRows: readCacheSize(c, i)}
	if byTime := c.Has(i + 1); byTime == (p.MaxRows > 0) || c.Has(i+2) != byTime || c.Has(i+3) != byTime {
		c.Abort(errors.New("pass either cacheSize, or cachePurgeTimeColumn with cachePurgeInterval and cacheRetentionTime"))
	}
	if p.MaxRows > 0 {
		return p
	}
	p.TimeColumn = readColumnArg(c, i+1, schema)
	typ := schema.Types[p.TimeColumn]
	if !typ.IsTemporal() {
		c.Abort(c.BadArg(i+1, "the name of a temporal column"))
	}
	for j, span := range []*int64{&p.Interval, &p.Retention} {
		var err error
		if *span, err = temporal.Span(typ, c.Arg(i+2+j)); err != nil {
			c.Abort(fmt.Errorf("%s: %w", c.ParamName(i+2+j), err))
		}
	}
	if p.Retention >= p.Interval {
		c.Abort(c.BadArg(i+3, "shorter than cachePurgeInterval"))
	}
	return p
}
