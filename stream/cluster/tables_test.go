package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// openLoopbackReplica returns replicated tables whose changes are encoded and then applied immediately.
func openLoopbackReplica(t *testing.T) *table.Set {
	openStore := func() *store.Store {
		s := testutil.Must(store.Open(store.Options{Dir: "data", FS: store.NewMemFS()}))(t)
		t.Cleanup(func() { testutil.RequireNoError(t, s.Close()) })
		return s
	}
	var replica *table.Replica
	replicator := tableReplicator{func(_ context.Context, e entry) (int64, error) {
		result, rejection, err := applyTableChange(replica, e.data)
		testutil.RequireNoError(t, err)
		return result, rejection
	}}
	local := testutil.Must(table.Open(openStore(), table.Options{}))(t)
	replica = testutil.Must(local.OpenReplica(openStore(), replicator))(t)
	return replica.Set()
}

func TestReplicatedTableWidens(t *testing.T) {
	narrowRows := value.TableOf([]string{"a"}, []*value.Vector{value.Of(value.Int, []int32{1})})
	wideRows := value.TableOf([]string{"a"}, []*value.Vector{value.Of(value.Long, []int64{1<<53 + 1})})
	replicated := testutil.Must(openLoopbackReplica(t).Create(table.Spec{Name: "t", Schema: narrowRows.Schema()}))(t)
	widenColumn := func(to value.Type) error {
		return replicated.Alter(func(s *table.Spec) { s.Schema.Types[0] = to })
	}
	testutil.Must(replicated.Append(narrowRows))(t)
	for range 2 {
		testutil.RequireNoError(t, widenColumn(value.Long))
	}
	testutil.Must(replicated.Append(wideRows))(t)
	if err := widenColumn(value.Double); !errors.Is(err, table.ErrLossy) || !strings.Contains(err.Error(), "9007199254740993") {
		t.Errorf("expected ErrLossy with the value that DOUBLE cannot hold, actual %v", err)
	}
	rows := testutil.Must(replicated.Snapshot(nil))(t)
	if actual, expected := value.Data[int64](rows.Columns()[0]), []int64{1, 1<<53 + 1}; !slices.Equal(actual, expected) {
		t.Errorf("rows: expected %v, actual %v", expected, actual)
	}
	if actual, expected := replicated.Spec().TypeHistory(0), []value.Type{value.Int, value.Long}; !slices.Equal(actual, expected) {
		t.Errorf("type history: expected %v, actual %v", expected, actual)
	}
}
