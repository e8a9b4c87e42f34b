package cluster

import (
	"maps"
	"strconv"
	"testing"

	"github.com/dosh-db/dosh/stream/store"
)

func TestProgressSurvivesSegmentRotation(t *testing.T) {
	replica := store.OpenInMemory()
	log, err := createProgressLog(replica, progress{"stream", versionVector{"idle": 1}})
	const lastSeq = 2*progressSegmentRecords + 10
	for seq := uint64(2); err == nil && seq <= lastSeq; seq++ {
		err = log.recordWrite(strconv.FormatUint(seq%2, 10), seq)
	}
	if err != nil {
		t.Fatal(err)
	}
	actual, err := readProgress(replica)
	expected := versionVector{"idle": 1, "0": lastSeq, "1": lastSeq - 1}
	if err != nil || actual.streamID != "stream" || !maps.Equal(actual.writes, expected) || len(log.log.Segments()) != 1 {
		t.Fatalf("read %v (%v) from segments %v, expected %v from one segment", actual, err, log.log.Segments(), expected)
	}
}

func FuzzProgress(f *testing.F) {
	f.Add(progress{"stream", versionVector{"a": 1, "b": 7}}.encode())
	f.Fuzz(func(t *testing.T, record []byte) {
		first, second := progress{writes: versionVector{}}, progress{writes: versionVector{}}
		if first.mergeRecord(record) != nil {
			return
		}
		if err := second.mergeRecord(first.encode()); err != nil || first.streamID != second.streamID || !maps.Equal(first.writes, second.writes) {
			t.Fatalf("%v was decoded as %v (%v)", first, second, err)
		}
	})
}
