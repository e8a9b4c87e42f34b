package streams

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/jobs"
	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/table"
)

// statTimeout bounds the wait of getStreamingStat for the subscriptions, since it must also report those that lag.
const statTimeout = time.Second

func (a api) statusBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "getStreamingStat", Params: "[stat]", Fn: a.getStreamingStat, Doc: "Tables about subscriptions. subWorkers has each one's backlog, counts and last error.",
			Returns: types.FormResult(types.Dict, types.Unknown)},
		{Name: "getStreamTables", Params: "[option=0]", Fn: a.getStreamTables, Doc: "The stream tables: all (0), the persisted (1) or the others (2).",
			Returns: types.TableResult},
		{Name: "getPersistenceMeta", Params: "table", Traits: interp.TakesHandles, Fn: a.getPersistenceMeta, Doc: "The sizes, offsets and options of a persisted stream table.",
			Returns: types.FormResult(types.Dict, types.Unknown)},
	}
}

// buildStatusColumns returns a subscription's last columns in subWorkers.
func buildStatusColumns(c *interp.Call, o classic.SubscriptionOptions, hash int) []value.Value {
	filter := ""
	if c.Has(argFilter) {
		filter = c.Arg(argFilter).String()
	}
	return []value.Value{
		value.NewBool(c.BoolOr(argAsTable, false)), value.NewInt(o.BatchSize), value.NewDouble(o.Throttle.Seconds()), value.NewInt(hash),
		value.NewString(filter), value.NewBool(o.PersistOffset), value.NewBool(o.TimeTrigger), value.NewBool(c.BoolOr(argNeedID, false)),
	}
}

func (a api) waitWithTimeout(c *interp.Call) {
	outer := c.Context()
	defer c.YieldSession()()
	ctx, cancel := context.WithTimeout(outer, statTimeout)
	defer cancel()
	c.SetContext(ctx)
	defer c.SetContext(outer)
	_ = c.WaitIdle(nil) // unhandled rows are reported as queueDepth
}

func (a api) getStreamingStat(c *interp.Call) (value.Value, error) {
	a.waitWithTimeout(c)
	names := []string{"pubConns", "subConns", "pubTables", "persistWorkers", "subWorkers", "udpPubTables"}
	tables := []value.Value{
		report.New(c, "client STRING, queueDepthLimit LONG, queueDepth LONG, tables STRING").Value(),
		report.New(c, "publisher STRING, cumMsgCount LONG, cumMsgLatency DOUBLE, lastMsgLatency DOUBLE, lastUpdate TIMESTAMP").Value(),
		a.buildPubTables(c),
		report.New(c, "workerId INT, queueDepthLimit LONG, queueDepth LONG, tables STRING").Value(),
		a.buildSubWorkers(c),
		report.New(c, "tableName STRING, channel STRING, msgOffset LONG, actions STRING, subNum INT").Value(),
	}
	if !c.Has(0) {
		return value.Record(names, tables).Value(), nil
	}
	var selected []value.Value
	for _, name := range c.Texts(0) {
		if !slices.Contains(names, name) {
			return value.Null(), c.BadArg(0, "one of "+strings.Join(names, ", "))
		}
		selected = append(selected, tables[slices.Index(names, name)])
	}
	if len(selected) == 1 {
		return selected[0], nil
	}
	return value.Record(c.Texts(0), selected).Value(), nil
}

// buildPubTables returns a row for each table, with its actions as "a" or "[a,b]".
func (a api) buildPubTables(c *interp.Call) value.Value {
	var firstByTable []*classic.Subscription
	actions := map[string][]string{}
	for _, s := range a.broker.Subscriptions() {
		if actions[s.Table] = append(actions[s.Table], s.Action); len(actions[s.Table]) == 1 {
			firstByTable = append(firstByTable, s)
		}
	}
	out := report.New(c, "tableName STRING, subscriber STRING, msgOffset LONG, actions STRING")
	for _, s := range firstByTable {
		stats, text := s.Stats(), strings.Join(actions[s.Table], ",")
		if len(actions[s.Table]) > 1 {
			text = "[" + text + "]"
		}
		out.Add(value.NewString(s.Table), value.NewString(strings.TrimSuffix(topicPrefix, ":"+jobs.NodeAlias)), value.NewLong(stats.NextOffset+stats.QueuedRows), value.NewString(text))
	}
	return out.Value()
}

func (a api) buildSubWorkers(c *interp.Call) value.Value {
	out := report.New(c, "workerId INT, topic STRING, type STRING, queueDepthLimit LONG, queueDepth LONG, processedMsgCount LONG, lastMsgId LONG, "+
		"failedMsgCount LONG, lastFailedMsgId LONG, lastFailedTimestamp TIMESTAMP, lastErrMsg STRING, msgAsTable BOOL, batchSize INT, "+
		"throttle DOUBLE, hash INT, filter STRING, persistOffset BOOL, timeTrigger BOOL, handlerNeedMsgId BOOL, raftGroup INT")
	for _, s := range a.broker.Subscriptions() {
		stats := s.Stats()
		out.Add(append([]value.Value{
			value.NewInt(stats.WorkerID), formatTopic(s.Topic), value.NewString("local"), value.Null(), value.NewLong(stats.QueuedRows),
			value.NewLong(stats.ProcessedRows), value.NewLong(stats.LastOffset), value.NewLong(stats.FailedRows), value.NewLong(stats.LastFailedOffset),
			report.Time(stats.LastFailureTime), value.NewString(stats.LastError),
		}, s.StatusColumns...)...)
	}
	return out.Value()
}

func (a api) getStreamTables(c *interp.Call) (value.Value, error) {
	const all, persisted, inMemory = 0, 1, 2
	option := c.IntOr(0, all)
	if option < all || option > inMemory {
		return value.Null(), c.BadArg(0, "0, 1 or 2")
	}
	a.waitWithTimeout(c)
	out := report.New(c, "name STRING, shared BOOL, persisted BOOL, cachePurgeEnabled BOOL, loaded BOOL, columns INT, rowsInMemory LONG, totalRows LONG, memoryUsed LONG")
	loaded := map[*table.Table]bool{}
	addTables := func(names []string, lookup func(string) (value.Value, bool), isShared bool) {
		for _, name := range names {
			x, _ := lookup(name)
			t, ok := value.As[*classic.Table](x)
			if !ok || !isShared && t.Settings().Name != "" {
				continue
			}
			stored := t.Handle().Stored
			isPersisted := !stored.Spec().Volatile
			if loaded[stored] = true; stored.Err() == nil && (option == all || isPersisted == (option == persisted)) {
				first, end := stored.Bounds()
				out.Add(value.NewString(name), value.NewBool(isShared), value.NewBool(isPersisted), value.NewBool(t.Settings().IsPurgeEnabled), value.NewBool(true),
					value.NewInt(len(t.Schema().Names)), value.NewLong(end-max(first, stored.FirstCachedOffset())), value.NewLong(end), value.NewLong(stored.CachedBytes()))
			}
		}
	}
	addTables(c.Session.VariableNames(), c.Session.Variable, false)
	addTables(c.Session.Host.SharedNames(), c.Session.Host.Shared, true)
	for _, stored := range a.broker.ListPersistedTables() {
		if !loaded[stored] && option != inMemory {
			out.Add(value.NewString(stored.Name()), value.Null(), value.NewBool(true), value.Null(), value.NewBool(false))
		}
	}
	return out.Value(), nil
}

func (a api) getPersistenceMeta(c *interp.Call) (value.Value, error) {
	t := readTableArg(c, 0)
	stored, settings := t.Handle().Stored, t.Settings()
	if stored.Spec().Volatile {
		return value.Null(), c.BadArg(0, "a persisted stream table")
	}
	c.Abort(c.WaitIdle(t.Handle()))
	first, end := stored.Bounds()
	cached, retention := max(first, stored.FirstCachedOffset()), value.NullOf(value.Long)
	if duration := stored.Spec().Retention; duration > 0 {
		retention = value.NewLong(int64(duration / time.Minute))
	}
	d := value.Record(nil, nil)
	d.Put("lastLogSeqNum", value.NewLong(-1))
	d.Put("sizeInMemory", value.NewLong(end-cached))
	d.Put("asynWrite", value.NewBool(settings.Async))
	d.Put("totalSize", value.NewLong(end))
	d.Put("raftGroup", value.NewInt(-1))
	d.Put("compress", value.NewBool(settings.Compress))
	d.Put("memoryOffset", value.NewLong(cached))
	d.Put("retentionMinutes", retention)
	d.Put("sizeOnDisk", value.NewLong(end-first))
	d.Put("persistenceDir", value.NewString(a.broker.DataDirectory()))
	d.Put("hashValue", value.NewInt(0))
	d.Put("diskOffset", value.NewLong(first))
	return d.Value(), stored.Err()
}
