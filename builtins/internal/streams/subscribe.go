package streams

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/jobs"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/classic"
)

// The indexes of subscribeTable's parameters. unsubscribeTable and existsSubscriptionTopic share the first three.
const (
	argServer = iota
	argTable
	argAction
	argOffset
	argHandler
	argAsTable
	argBatchSize
	argThrottle
	argHash
	argReconnect
	argFilter
	argPersistOffset
	argTimeTrigger
	argNeedID
	argRaftGroup
	argUser
	argPassword
	argMulticast
)

const (
	// topicPrefix starts each topic, as the address of its node does in a cluster.
	topicPrefix = "localhost:8848:" + jobs.NodeAlias
	maxThrottle = 366 * 24 * time.Hour
)

func (a api) subscriptionBuiltins() []interp.Builtin {
	const topic = "[server], tableName, [actionName]"
	return []interp.Builtin{
		{Name: "subscribeTable", Traits: interp.TakesHandles, Fn: a.subscribeTable,
			Params: topic + ", [offset=-1], handler, [msgAsTable=false], [batchSize=0], [throttle=1], [hash=-1], [reconnect=false], [filter], " +
				"[persistOffset=false], [timeTrigger=false], [handlerNeedMsgId=false], [raftGroup], [userId], [password], [udpMulticast=false]",
			Doc:     "Delivers a shared stream table's rows to a function, table or engine, in the background. Returns the topic.",
			Returns: types.ScalarResult(value.String)},
		{Name: "unsubscribeTable", Params: topic + ", [removeOffset=true], [raftGroup]", Doc: "Waits until a subscription has handled the rows appended so far, and removes it.",
			Returns: types.NullResult,
			Fn: wrapVoidFunc(func(c *interp.Call) error {
				rejectRaftGroup(c, 4)
				return a.broker.Unsubscribe(c.Thread, a.readLocalTopic(c), c.BoolOr(3, true))
			})},
		{Name: "existsSubscriptionTopic", Aliases: []string{"existSubscriptionTopic"}, Params: topic, Doc: "Whether an action is subscribed to a table.",
			Returns: types.ScalarResult(value.Bool),
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.NewBool(a.broker.FindSubscription(a.readLocalTopic(c)) != nil), nil
			}},
		{Name: "getSubscriptionTopic", Params: "tableName, [actionName]", Doc: "The topic of an action on a stream table, and the table's column names.",
			Returns: types.VectorResult(value.Any),
			Fn: func(c *interp.Call) (value.Value, error) {
				topic := a.readTopic(c, 0)
				names := value.OfStrings(value.String, a.resolveSource(c, topic).Schema().Names).Copy()
				return value.Tuple(formatTopic(topic), names.Value()).Value(), nil
			}},
		{Name: "getTopicProcessedOffset", Params: "topic", Doc: "The persisted offset of the last row that a subscription handled, or -1.",
			Returns: types.ScalarResult(value.Long),
			Fn: func(c *interp.Call) (value.Value, error) {
				topic := parseTopic(c)
				c.Abort(c.WaitIdle(nil))
				return value.NewLong(classic.LoadPersistedOffset(a.resolveSource(c, topic), topic.Action)), nil
			}},
		{Name: "removeTopicOffset", Params: "topic", Doc: "Deletes the persisted offset of a subscription.",
			Returns: types.NullResult,
			Fn: wrapVoidFunc(func(c *interp.Call) error {
				topic := parseTopic(c)
				c.Abort(c.WaitIdle(nil))
				return a.broker.RemoveOffset(a.resolveSource(c, topic), topic)
			})},
	}
}

func rejectRaftGroup(c *interp.Call, i int) {
	if c.IntOr(i, -1) != -1 {
		c.RejectUnsupported(i)
	}
}

func formatTopic(t classic.Topic) value.Value { return value.NewString(topicPrefix + "/" + t.String()) }

func parseTopic(c *interp.Call) classic.Topic {
	_, rest, found := strings.Cut(c.Text(0), "/")
	if !found {
		c.Abort(c.BadArg(0, "a topic that subscribeTable returned"))
	}
	table, action, _ := strings.Cut(rest, "/")
	return classic.Topic{Table: table, Action: action}
}

// readLocalTopic reads a server, which must be this one, a table and an action.
func (a api) readLocalTopic(c *interp.Call) classic.Topic {
	if server := c.Arg(argServer); !server.IsVoid() && (!server.Type().IsText() || c.Text(argServer) != "" && c.Text(argServer) != jobs.NodeAlias) {
		c.Abort(errors.New("server: only tables of this runtime can be subscribed to; omit server"))
	}
	return a.readTopic(c, argTable)
}

// readTopic reads a table name at index i, and an action after it. Every reference to one Orca table yields the same topic.
func (a api) readTopic(c *interp.Call, i int) classic.Topic {
	topic := classic.Topic{Table: c.Text(i), Action: c.TextOr(i+1, "")}
	if strings.Contains(topic.Action, "/") {
		c.Abort(c.BadArg(i+1, "a name without a slash"))
	}
	if _, shared := c.Session.Host.Shared(topic.Table); !shared && a.broker.FindSubscription(topic) == nil {
		if t, err := a.broker.ResolveSource(c.Session.Catalog, topic.Table); err == nil {
			topic.Table = t.Stored.Name()
		}
	}
	return topic
}

func (a api) resolveSource(c *interp.Call, topic classic.Topic) *stream.Table {
	t, err := a.broker.ResolveSource(c.Session.Catalog, topic.Table)
	c.Abort(err)
	return t
}

func (a api) subscribeTable(c *interp.Call) (value.Value, error) {
	o := classic.SubscriptionOptions{
		Topic: a.readLocalTopic(c), Offset: int64(c.IntOr(argOffset, classic.OffsetNewRows)), BatchSize: min(max(c.IntOr(argBatchSize, 0), 0), value.MaxLen),
		PersistOffset: c.BoolOr(argPersistOffset, false), TimeTrigger: c.BoolOr(argTimeTrigger, false),
	}
	rejectRaftGroup(c, argRaftGroup)
	if c.BoolOr(argMulticast, false) {
		c.RejectUnsupported(argMulticast)
	}
	// A subscription within one process never disconnects or logs in, so these are only type-checked.
	c.BoolOr(argReconnect, false)
	c.TextOr(argUser, "")
	c.TextOr(argPassword, "")

	seconds := c.DoubleOr(argThrottle, 1)
	if !(seconds >= 0 && seconds <= maxThrottle.Seconds()) {
		return value.Null(), c.BadArg(argThrottle, "a number of seconds, from 0 to a year")
	}
	o.Throttle = max(time.Duration(seconds*float64(time.Second)), time.Millisecond)

	source := a.resolveSource(c, o.Topic)
	captures := classic.NewCaptureAnalysis(c.Thread)
	captures.AddValue(c.Arg(argHandler))
	if err := setHandler(c, &o, source.Schema()); err != nil {
		return value.Null(), fmt.Errorf("handler: %w", err)
	}
	if c.Has(argFilter) {
		if err := a.setFilter(c, &o, captures); err != nil {
			return value.Null(), fmt.Errorf("filter: %w", err)
		}
	}
	hash := c.IntOr(argHash, -1)
	switch o.CapturedValues = captures.Values; {
	case hash < -1:
		return value.Null(), c.BadArg(argHash, "a non-negative integer, or -1")
	case hash >= 0:
		o.WorkerKey.Name = "hash " + strconv.Itoa(hash)
	case captures.EngineName != "":
		o.WorkerKey.Name = "engine " + captures.EngineName
	case len(captures.Values) > 0:
		o.WorkerKey.Session = c.Session
	}
	o.StatusColumns = buildStatusColumns(c, o, hash)
	return formatTopic(o.Topic), a.broker.Subscribe(c.Thread, source, o)
}
