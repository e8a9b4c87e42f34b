package store_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func openLog(t testutil.T, o store.Options, segmentBytes int64) (*store.Store, store.Log) {
	t.Helper()
	s, err := store.Open(o)
	testutil.RequireNoError(t, err)
	l, err := s.OpenLog("logs/1", segmentBytes)
	testutil.RequireNoError(t, err)
	return s, l
}

func readAll(l store.Log, from int64) (records []string, err error) {
	c := l.Read(from)
	defer c.Close()
	for {
		record, err := c.Next()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return records, err
		}
		records = append(records, string(record))
	}
}

func assertRecords(t testutil.T, l store.Log, from int64, expected []string) {
	t.Helper()
	actual, err := readAll(l, from)
	if testutil.RequireNoError(t, err); !slices.Equal(actual, expected) {
		t.Fatalf("from record %d: the %d records read differ from the %d written", from, len(actual), len(expected))
	}
}

func appendRecords(t testutil.T, l store.Log, n int) (records []string) {
	t.Helper()
	_, next := l.Bounds()
	for i := range n {
		records = append(records, fmt.Sprintf("record %06d", next+int64(i)))
		testutil.RequireNoError(t, l.Append([]byte(records[i])))
	}
	return records
}
