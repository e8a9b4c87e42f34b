package classic

import (
	"encoding/json"
	"fmt"

	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Settings holds the options that scripts have set for a table.
type Settings struct {
	// Name is empty unless the table is shared.
	Name         string
	FilterColumn string
	// HasTimestamp is set if the last column is filled with the time of each append.
	HasTimestamp   bool
	IsPurgeEnabled bool
	PersistenceOptions
}

// storedSettings is the part of a persisted table's Settings that its table.Spec does not hold.
type storedSettings struct {
	FilterColumn string `json:"filterColumn"`
	HasTimestamp bool   `json:"hasTimestamp"`
	CacheSize    int    `json:"cacheSize"`
	Async        bool   `json:"async"`
	Compress     bool   `json:"compress"`
}

var defaultSettings = storedSettings{Async: true, Compress: true}

func (s *Settings) applyStored(stored storedSettings) {
	s.FilterColumn, s.HasTimestamp = stored.FilterColumn, stored.HasTimestamp
	s.CacheSize, s.Async, s.Compress = stored.CacheSize, stored.Async, stored.Compress
}

// These catalog keys are stored.
const (
	replicaSettingsKeyFormat = "classic/replica/%d"
	tableSettingsKeyFormat   = "classic/table/%d"
)

// formatSettingsKey uses the table's ID, which is never reused, so a new table of the same name starts with the defaults.
func formatSettingsKey(t *table.Table) string {
	if t.Replicated() {
		return fmt.Sprintf(replicaSettingsKeyFormat, t.ID())
	}
	return fmt.Sprintf(tableSettingsKeyFormat, t.ID())
}

func (b *Broker) loadSettings(t *table.Table) (storedSettings, error) {
	stored := defaultSettings
	if _, err := loadJSON(b.store, formatSettingsKey(t), &stored); err != nil {
		return defaultSettings, fmt.Errorf("reading the settings of table %s: %w", t.Name(), err)
	}
	return stored, nil
}

// saveSettings commits the settings of a persisted table, if they have changed.
func (b *Broker) saveSettings(t *table.Table, s Settings) error {
	if t.Spec().Volatile {
		return nil
	}
	next := storedSettings{s.FilterColumn, s.HasTimestamp, s.CacheSize, s.Async, s.Compress}
	if current, err := b.loadSettings(t); err == nil && current == next {
		return nil
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return b.store.KV().Commit(store.Put(formatSettingsKey(t), data))
}

// Settings returns the table's settings.
func (t *Table) Settings() Settings { return *t.settings.Load() }

// updateSettings needs t.mu, once other goroutines can access t.
func (t *Table) updateSettings(change func(*Settings)) {
	next := t.Settings()
	change(&next)
	t.settings.Store(&next)
}

// Configure changes the settings, and stores them if the table is persisted.
func (t *Table) Configure(change func(*Settings)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := t.Settings()
	change(&next)
	if err := t.broker.saveSettings(t.Handle().Stored, next); err != nil {
		return err
	}
	t.settings.Store(&next)
	return nil
}
