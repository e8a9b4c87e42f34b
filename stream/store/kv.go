package store

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// KV maps keys to values of any size. It is safe for concurrent use.
type KV interface {
	// Get returns a copy of a value, or ErrNotFound or ErrCorrupt.
	Get(key string) ([]byte, error)
	// Keys returns the keys that start with prefix, sorted.
	Keys(prefix string) ([]string, error)
	// Commit applies the changes atomically, and syncs them before it returns.
	Commit(changes ...Change) error
}

// ClosableKV is a KV that its owner can close.
type ClosableKV interface {
	KV
	io.Closer
}

// Change sets or deletes one key.
type Change struct {
	Key    string
	Value  []byte
	Delete bool
}

// Put returns the change that sets a key.
func Put(key string, value []byte) Change { return Change{Key: key, Value: value} }

// Delete returns the change that removes a key, if it exists.
func Delete(key string) Change { return Change{Key: key, Delete: true} }

// CountBytes returns the total size of the keys and values in changes.
func CountBytes(changes []Change) (n int64) {
	for _, c := range changes {
		n += int64(len(c.Key) + len(c.Value))
	}
	return n
}

func newNotFoundError(key string) error { return fmt.Errorf("key %s: %w", key, ErrNotFound) }

// memKV is the KV of a memFS. The zero memKV is empty and can only be read.
type memKV struct {
	mu     sync.Mutex
	values map[string][]byte
}

func (m *memKV) Get(key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.values[key]
	if !ok {
		return nil, newNotFoundError(key)
	}
	return slices.Clone(value), nil
}

func (m *memKV) Keys(prefix string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var keys []string
	for key := range m.values {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

func (m *memKV) Commit(changes ...Change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		if c.Delete {
			delete(m.values, c.Key)
		} else {
			m.values[c.Key] = slices.Clone(c.Value)
		}
	}
	return nil
}

func (m *memKV) Close() error { return nil }
