package web

import (
	"cmp"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/stream/graph"
)

// statusResponse holds everything that the page and the metrics show. Times are Unix milliseconds.
type statusResponse struct {
	Now    int64         `json:"now"`
	Graphs []graphStatus `json:"graphs"`
	Tables []tableStatus `json:"tables"`
}

type graphStatus struct {
	Name   string       `json:"name"`
	Status graph.Status `json:"status"`
	Reason string       `json:"reason"`
	// Versions has the current version, followed by the latest if that differs. Only the current one has counters. It
	// is empty for a corrupt graph.
	Versions []versionStatus `json:"versions"`
	// Snapshots are newest first, and include recent failed ones.
	Snapshots     []snapshotStatus `json:"snapshots"`
	CheckpointAge float64          `json:"checkpointAgeSeconds"`
}

type versionStatus struct {
	Number int          `json:"number"`
	Nodes  []nodeStatus `json:"nodes"`
}

type nodeStatus struct {
	Label       string   `json:"label"`
	Op          graph.Op `json:"op"`
	Type        string   `json:"type"`
	Table       string   `json:"table,omitempty"`
	Inputs      []int    `json:"inputs,omitempty"`
	Parallelism int      `json:"lanes,omitempty"`
	Digest      string   `json:"digest,omitempty"`
	// Stateful is set for an engine that keeps state between appends.
	Stateful bool `json:"stateful"`
	// SourceOffset is set if the source has that setting.
	SourceOffset *int64 `json:"sourceOffset,omitempty"`

	RowsIn     int64 `json:"rowsIn"`
	RowsOut    int64 `json:"rowsOut"`
	Lag        int64 `json:"lag"`
	LateRows   int64 `json:"lateRows"`
	Keys       int   `json:"keys"`
	StateBytes int64 `json:"stateBytes"`
}

type snapshotStatus struct {
	ID           int     `json:"id"`
	Kind         string  `json:"kind"`
	Version      int     `json:"version"`
	Created      int64   `json:"created"`
	Seconds      float64 `json:"seconds"`
	Bytes        int     `json:"bytes"`
	ErrorMessage string  `json:"problem,omitempty"`
}

type tableStatus struct {
	Name string `json:"name"`
	// First is the offset of the first retained row, and End that of the next row to be appended.
	First        int64  `json:"first"`
	End          int64  `json:"end"`
	Columns      int    `json:"columns"`
	ErrorMessage string `json:"problem,omitempty"`
}

func (h *handler) handleStatus(w http.ResponseWriter, _ *http.Request) error {
	s, err := h.collectStatus()
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, s)
}

// collectStatus does not wait for graphs to process their backlog.
func (h *handler) collectStatus() (statusResponse, error) {
	graphs, err := h.runtime.Streams.Graphs.ListGraphs()
	if err != nil {
		return statusResponse{}, err
	}
	tables, err := h.runtime.Streams.Tables.TableSet()
	if err != nil {
		return statusResponse{}, err
	}
	s := statusResponse{Graphs: make([]graphStatus, len(graphs)), Tables: []tableStatus{}}
	var wg sync.WaitGroup // concurrently, since each busy graph may delay its response
	for i, g := range graphs {
		wg.Go(func() { s.Graphs[i] = describeGraph(g) })
	}
	wg.Wait()
	for _, t := range tables.List() {
		entry := tableStatus{Name: t.Name(), Columns: len(t.Schema().Names)}
		entry.First, entry.End = t.Bounds()
		if err := t.Err(); err != nil {
			entry.ErrorMessage = err.Error()
		}
		s.Tables = append(s.Tables, entry)
	}
	s.Now = h.runtime.Host.Now().UnixMilli()
	return s, nil
}

func describeGraph(g *graph.Graph) graphStatus {
	stats, info := g.Stats(), g.Info()
	s := graphStatus{
		Name: info.Name, Status: info.Status, Reason: info.Reason, CheckpointAge: stats.CheckpointAge.Round(time.Millisecond).Seconds(),
		Versions: []versionStatus{}, Snapshots: []snapshotStatus{},
	}
	if info.Current != nil {
		s.Versions = append(s.Versions, describeVersion(info.Current, stats.Nodes))
		if info.Latest != info.Current && info.Latest != nil {
			s.Versions = append(s.Versions, describeVersion(info.Latest, nil))
		}
	}
	for _, snapshot := range append(g.Snapshots(), g.FailedCheckpoints()...) {
		s.Snapshots = append(s.Snapshots, snapshotStatus{
			ID: snapshot.ID, Kind: snapshot.Kind, Version: snapshot.Progress.Version, Created: snapshot.Created.UnixMilli(),
			Seconds: snapshot.Finished.Sub(snapshot.Created).Seconds(), Bytes: snapshot.Bytes, ErrorMessage: snapshot.ErrorMessage,
		})
	}
	slices.SortFunc(s.Snapshots, func(a, b snapshotStatus) int { return cmp.Compare(b.ID, a.ID) })
	return s
}

func describeVersion(v *graph.Version, counts []graph.NodeStats) versionStatus {
	version := versionStatus{Number: v.Number, Nodes: make([]nodeStatus, len(v.Nodes))}
	for i, label := range v.Labels() {
		n := &v.Nodes[i]
		node := nodeStatus{Label: label, Op: n.Op, Type: n.Type(), Inputs: n.Inputs, Parallelism: n.Parallelism, Digest: n.Digest}
		node.Stateful = n.Op == graph.OpEngine && !n.Stateless
		if n.IsTable() {
			node.Table = n.Name
		}
		if offset, ok := v.Config.With(n.Local)["subscription.sourceOffset"]; ok && n.Op == graph.OpSource {
			node.SourceOffset = new(int64(offset))
		}
		// An upgrade may have happened between reading the counters and reading the version.
		if len(counts) == len(v.Nodes) && counts[i].Label == label {
			c := counts[i]
			node.RowsIn, node.RowsOut, node.Lag, node.LateRows, node.Keys, node.StateBytes = c.RowsIn, c.RowsOut, c.Lag, c.LateRows, c.Keys, c.StateBytes
		}
		version.Nodes[i] = node
	}
	return version
}
