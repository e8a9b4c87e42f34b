package query_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

// fakeScanner is an in-memory Scanner that records how it was read.
type fakeScanner struct {
	parts     []*value.Table
	scan      query.Scan
	readCount int
}

func (*fakeScanner) Type() value.Type       { return value.Resource }
func (*fakeScanner) String() string         { return "chunked" }
func (c *fakeScanner) Schema() value.Schema { return c.parts[0].Schema() }

func (c *fakeScanner) Snapshot(*interp.Thread) (*value.Table, error) { return value.Concat(c.parts...) }

func (c *fakeScanner) Scan(_ *interp.Thread, scan query.Scan, yield func(*value.Table) error) error {
	c.scan, c.readCount = scan, 0
	for _, part := range c.parts {
		var names []string
		for _, index := range scan.Columns {
			names = append(names, part.Names()[index])
		}
		c.readCount++
		if err := yield(value.TableOf(names, part.Pick(scan.Columns))); err != nil {
			return err
		}
	}
	return nil
}

func (c *fakeScanner) Rewrite(_ *interp.Thread, r query.Rewrite) error {
	for _, part := range c.parts {
		if _, err := r.Change(part); err != nil {
			return err
		}
	}
	return nil
}

func newScannerFixture(t *testing.T) (session, *fakeScanner) {
	s, table := newSession(t), newTable(generateRows(rand.New(rand.NewPCG(3, 4)), 100, 5, false), value.Symbol)
	stored := &fakeScanner{parts: []*value.Table{table.Slice(0, 30), table.Slice(30, 30), table.Slice(30, 100)}}
	s.th.Session.SetVariable("stored", value.NewObject(stored))
	s.th.Session.SetVariable("plain", table.Value())
	return s, stored
}

func TestScannerResultsEqualInMemoryResults(t *testing.T) {
	s, _ := newScannerFixture(t)
	s.Run("defg spread(x): max(x) - min(x)")
	for _, text := range []string{
		"select * from t where x > 5, deltas(time) > 0",
		"select count(*), avg(x) from t where k in `00001`00002",
		"exec sum(x) from t",
		"select k, sum(x) as s from t where time between 10:60 group by k, x % 2 as odd having count(*) > 2 order by s desc",
		"select spread(x) from t group by k",
		"select max(x) from t where x > 1000 group by k",
		"select id, cumsum(x) from t context by k",
		"select top 3 id, x + 1 from t where x > 5",
		"select 1 as one from t",
		"update t set x = x * 2 where time > 50; delete from t where x > 30; select * from t",
	} {
		actual, expected := s.Run("t = stored;"+text), s.Run("t = plain;"+text)
		if !value.Equal(actual, expected) {
			t.Errorf("%s: actual\n%s\nexpected\n%s", text, actual, expected)
		}
	}
}

func TestScanRequestsOnlyNeededColumnsAndChunks(t *testing.T) {
	s, stored := newScannerFixture(t)
	s.Run("select top 2 id from stored where 90 > time and x between 1:19")
	expected := []query.Condition{
		{Column: 1, Op: "<", Value: value.NewInt(90)},
		{Column: 2, Op: ">=", Value: value.NewInt(1)},
		{Column: 2, Op: "<=", Value: value.NewInt(19)},
	}
	if !slices.Equal(stored.scan.Columns, []int{1, 2, 3}) || !slices.Equal(stored.scan.Where, expected) || stored.readCount != 1 {
		t.Errorf("read %d chunks with %+v", stored.readCount, stored.scan)
	}
	// Skipping by x would change the mean that the first condition sees.
	if s.Run("select id from stored where time > avg(time), x = 3"); stored.scan.Where != nil {
		t.Errorf("expected no conditions, actual %+v", stored.scan.Where)
	}
}
