package cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/stream"
)

const (
	heartbeatInterval = 250 * time.Millisecond
	// maxMissedHeartbeats is how many heartbeats a worker may miss before its graphs are taken over.
	maxMissedHeartbeats = 8
)

type heartbeat struct {
	stream.Member
	// Stalls has the reason for each of the sender's stalled graphs, by graph name.
	Stalls map[string]string `json:"Stalls,omitempty"`
	// Left is set in the last heartbeat of a worker that closes.
	Left bool `json:"Gone,omitempty"`
	// receivedAt is the receiver's membership.ticks.
	receivedAt int64
}

// membership is the failure detector. It measures time in this worker's own heartbeats as they are
// received, so while this worker is itself paused or partitioned, it declares no other dead.
type membership struct {
	selfID string

	mu         sync.Mutex // guards the rest
	ticks      int64
	heartbeats map[string]heartbeat // the latest, by worker ID
}

func (m *membership) receiveHeartbeat(data []byte) {
	var h heartbeat
	if json.Unmarshal(data, &h) != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.ID == m.selfID {
		m.ticks++
		maps.DeleteFunc(m.heartbeats, func(_ string, old heartbeat) bool { return m.ticks-old.receivedAt > maxMissedHeartbeats })
	}
	h.receivedAt = m.ticks
	m.heartbeats[h.ID] = h
}

// isDead reports whether a worker has left, or has missed more than maxMissedHeartbeats.
func (m *membership) isDead(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	h, isRecent := m.heartbeats[id]
	return h.Left || !isRecent && m.ticks > maxMissedHeartbeats
}

// listLive returns the workers that have a recent heartbeat, in order of ID.
func (m *membership) listLive() (live []stream.Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.heartbeats {
		if !h.Left {
			live = append(live, h.Member)
		}
	}
	slices.SortFunc(live, func(a, b stream.Member) int { return cmp.Compare(a.ID, b.ID) })
	return live
}

func (m *membership) getStallReason(workerID, graphName string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heartbeats[workerID].Stalls[graphName]
}

// setStalls records stalls that are newer than a worker's last heartbeat.
func (m *membership) setStalls(workerID string, stalls map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if h, ok := m.heartbeats[workerID]; ok {
		h.Stalls = stalls
		m.heartbeats[workerID] = h
	}
}
