package cluster

import "testing"

func FuzzEntry(f *testing.F) {
	f.Add(entry{kind: entryJournal, fence: 9, name: "journals/1", data: []byte("step")}.encode())
	f.Add(entry{kind: entryCommit, data: encodeChanges(nil)}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := decodeEntry(data)
		if err != nil {
			return
		}
		_, _ = decodeChanges(e.data)
		if decoded, err := decodeEntry(e.encode()); err != nil || string(decoded.encode()) != string(e.encode()) {
			t.Fatalf("%+v was decoded as %+v, %v", e, decoded, err)
		}
	})
}
