package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/classic"
)

// maxBatchRows splits a large append into several messages.
const maxBatchRows = 1 << 16

func subscriptionCalls() []interp.Builtin {
	return []interp.Builtin{
		{Name: "getSubscriptionTopic", Params: "tableName, [actionName]", Fn: getSubscriptionTopic,
			Traits: interp.Effect, Returns: types.VectorResult(value.Any)},
		{Name: "publishTable", Params: "host, port, tableName, [actionName], [offset=-1], [filter], [allowExists], [resetOffset], [udpMulticast], [streamingSQL]", Fn: publishTable,
			Traits: interp.Effect, Returns: types.DynamicResult},
		{Name: "stopPublishTable", Params: "host, port, tableName, [actionName], [removeOffset], [udpMulticast]", Fn: stopPublishTable,
			Traits: interp.Effect, Returns: types.DynamicResult},
	}
}

// formatTopic returns a subscription's name in the format that clients parse.
func (c *conn) formatTopic(table, action string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s:local/%s/%s", c.socket.LocalAddr(), table, action), "/")
}

func (c *conn) lookupStreamTable(call *interp.Call, i int) *stream.Table {
	t, err := c.server.runtime.Broker.ResolveSource(call.Session.Catalog, call.Text(i))
	call.Abort(err)
	return t
}

func columnNames(t *stream.Table) value.Value {
	return value.Of(value.String, t.Schema().Names).Copy().Value()
}

func getSubscriptionTopic(call *interp.Call) (value.Value, error) {
	c := requireConn(call)
	return value.Tuple(value.NewString(c.formatTopic(call.Text(0), call.TextOr(1, ""))), columnNames(c.lookupStreamTable(call, 0))).Value(), nil
}

// publishTable streams a table's rows over this connection, starting after the call's reply. The server opens no
// outgoing connection, so host is ignored.
func publishTable(call *interp.Call) (value.Value, error) {
	c := requireConn(call)
	if call.Int(1) != 0 {
		return value.Null(), errors.New("the server does not connect to subscribers; subscribe without a listening port")
	}
	for _, option := range []int{7, 8, 9} {
		if call.BoolOr(option, false) {
			call.RejectUnsupported(option)
		}
	}
	sub := &subscription{conn: c, table: c.lookupStreamTable(call, 2), topic: c.formatTopic(call.Text(2), call.TextOr(3, ""))}
	first, end := sub.table.Stored.Bounds()
	if sub.offset = stream.FromEnd; call.Has(4) {
		sub.offset = call.Long(4)
	}
	switch {
	case sub.offset == stream.FromEnd:
		sub.offset = end
	case sub.offset != 0 && (sub.offset < first || sub.offset > end):
		return value.Null(), call.BadArg(4, fmt.Sprintf("-1 for new rows, 0 for all, or from %d to %d", first, end))
	}
	if call.Has(5) && !call.Arg(5).IsVoid() {
		shared, _ := call.Session.Host.Shared(call.Text(2))
		classicTable, _ := value.As[*classic.Table](shared)
		columnFilter, err := classic.NewColumnFilter(classicTable, call.Arg(5))
		call.Abort(err)
		sub.filters = append(sub.filters, columnFilter)
	}
	if c.rowFilter != "" {
		where, err := newConditionFilter(c.rowFilter)
		call.Abort(err)
		sub.filters = append(sub.filters, where)
	}
	sub.ctx, sub.cancel = context.WithCancel(c.ctx)
	sub.thread = call.Session.NewDetached(io.Discard).NewThread(sub.ctx)
	if _, err := sub.applyFilters(sub.table.Schema().Empty()); err != nil {
		sub.cancel()
		return value.Null(), err
	}
	c.subscriptions.add(sub)
	return columnNames(sub.table), nil
}

// stopPublishTable ends the matching subscriptions on all connections from the caller's IP address.
func stopPublishTable(call *interp.Call) (value.Value, error) {
	c := requireConn(call)
	topic := c.formatTopic(call.Text(2), call.TextOr(3, ""))
	for _, other := range c.server.listConnections() {
		if other.clientAddr.Addr() == c.clientAddr.Addr() {
			other.subscriptions.stopMatching(func(sub *subscription) bool { return sub.topic == topic })
		}
	}
	return value.Null(), nil
}

// filter returns the rows that match a subscriber's condition.
type filter func(*interp.Thread, *value.Table) (*value.Table, error)

func newConditionFilter(condition string) (filter, error) {
	if _, err := lang.ParseExpr(&lang.Source{Name: "filter", Text: condition}); err != nil {
		return nil, err
	}
	query, err := lang.ParseExpr(&lang.Source{Name: "filter", Text: "select * from published where\n" + condition, LineOffset: -1})
	return func(th *interp.Thread, rows *value.Table) (*value.Table, error) {
		x, err := th.Eval(query, interp.Bindings{"published": rows.Value()})
		return x.Table(), err
	}, err
}

// subscription reads a table at its client's rate, so it blocks no writer.
type subscription struct {
	conn    *conn
	table   *stream.Table
	topic   string
	offset  int64
	filters []filter
	thread  *interp.Thread
	ctx     context.Context
	cancel  context.CancelFunc
}

func (sub *subscription) run() {
	err := sub.sendBatch(sub.offset-1, sub.table.Schema().Empty().Value())
	if err == nil {
		err = sub.thread.Protect(func() error { return sub.table.Follow(sub.ctx, sub.offset, sub.sendRows) })
	}
	if sub.ctx.Err() == nil {
		// Send the error, or the subscriber could not distinguish it from an idle table.
		_ = sub.sendBatch(sub.offset-1, value.NewString("error: "+err.Error()))
		sub.conn.cancel(err)
	}
}

func (sub *subscription) sendRows(offset int64, batch *value.Table) error {
	for lo := 0; lo < batch.Len(); lo += maxBatchRows {
		hi := min(lo+maxBatchRows, batch.Len())
		rows, err := sub.applyFilters(batch.Slice(lo, hi))
		if err == nil && rows.Len() > 0 {
			columns := make([]value.Value, len(rows.Columns()))
			for i, column := range rows.Columns() {
				columns[i] = column.Value()
			}
			err = sub.sendBatch(offset+int64(hi)-1, value.Of(value.Any, columns).Value())
		}
		if err != nil {
			return err
		}
		sub.offset = offset + int64(hi)
	}
	return nil
}

func (sub *subscription) applyFilters(rows *value.Table) (_ *value.Table, err error) {
	for i := 0; i < len(sub.filters) && err == nil; i++ {
		rows, err = sub.filters[i](sub.thread, rows)
	}
	return rows, err
}

func (sub *subscription) sendBatch(lastOffset int64, x value.Value) error {
	frame, err := wire.Message{Kind: wire.Batch, Text: sub.topic, Sent: time.Now(), LastOffset: lastOffset, Value: x}.Encode(sub.ctx, newResolver(sub.thread))
	if err != nil {
		return err
	}
	return sub.conn.sendFrame(frame)
}

// subscriptionSet holds the subscriptions of a connection.
type subscriptionSet struct {
	mu sync.Mutex
	// Those in pending start after the reply to their publishTable call.
	all, pending []*subscription
	running      sync.WaitGroup
}

func (s *subscriptionSet) add(sub *subscription) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all, s.pending = append(s.all, sub), append(s.pending, sub)
}

func (s *subscriptionSet) startPending() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sub := range s.pending {
		s.running.Go(sub.run)
	}
	s.pending = nil
}

func (s *subscriptionSet) stopMatching(matches func(*subscription) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(sub *subscription) bool {
		if matches(sub) {
			sub.cancel()
		}
		return sub.ctx.Err() != nil
	})
}

// stopAll cancels all subscriptions and waits for them to end.
func (s *subscriptionSet) stopAll() {
	s.stopMatching(func(*subscription) bool { return true })
	s.running.Wait()
}
