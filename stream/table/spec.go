package table

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// The stored format versions of a table's catalog entry and log records. Only a widened table has the second.
const (
	plainFormat   = 1
	widenedFormat = 2
)

// Spec defines a table.
type Spec struct {
	Name   string
	Schema value.Schema
	// Key names the columns of a key, of which only the first row is stored. With Time (a column, or a date and a
	// time), so is each row that is newer than the last one stored.
	Key, Time []string
	// Retention is the minimum time that rows are kept; 0 keeps them indefinitely.
	Retention time.Duration
	// SyncAppends makes an append return only once it is synced to disk.
	SyncAppends bool
	// Volatile keeps the table in memory only. It may then have no name.
	Volatile bool
	// CacheRows, if not 0, is the approximate number of rows that a volatile table retains.
	CacheRows int
	// Meta is opaque data of the caller, stored with the table.
	Meta []byte

	hadRetention bool // if false, missing leading rows mean data loss
	// formerTypes holds the column types before each widening, oldest first.
	formerTypes [][]value.Type
}

func (s *Spec) validate() error {
	if s.Name == "" && (!s.Volatile || s.Retention != 0) {
		return errors.New("a table that is stored or has retention needs a name")
	}
	if len(s.Schema.Types) == 0 {
		return errors.New("a stream table needs at least one column")
	}
	if _, err := value.NewTable(s.Schema.Names, s.Schema.Empty().Columns()); err != nil {
		return err
	}
	if s.Retention < 0 || s.CacheRows < 0 {
		return errors.New("a table's retention and cache size cannot be negative")
	}
	if _, err := s.Schema.Indexes(s.Key...); err != nil {
		return err
	}
	times, err := s.Schema.Indexes(s.Time...)
	if len(times) > 2 || len(times) > 0 && len(s.Key) == 0 {
		return errors.New("a latest-keyed table needs a key, and one time column or a date and a time")
	}
	for _, index := range times {
		if t := s.Schema.Types[index]; !t.IsInteger() && !t.IsTemporal() {
			return fmt.Errorf("time column %s must be temporal or integral, not %s", s.Schema.Names[index], t)
		}
	}
	return err
}

// validateChange rejects a change that would alter the meaning of the stored rows.
func (s *Spec) validateChange(next *Spec) error {
	n := len(s.Schema.Types)
	isWidening := func(from, to value.Type) bool { return value.WiderType(from, to) == to }
	if len(next.Schema.Types) < n || !slices.Equal(s.Schema.Names, next.Schema.Names[:n]) || !slices.EqualFunc(s.Schema.Types, next.Schema.Types[:n], isWidening) {
		return fmt.Errorf("columns can only be added at the end or widened: the table has %s, not %s", s.Schema, next.Schema)
	}
	if next.Name != s.Name || next.Volatile != s.Volatile || !slices.Equal(next.Key, s.Key) || !slices.Equal(next.Time, s.Time) {
		return errors.New("a table's name, key and durability cannot be altered")
	}
	return next.validate()
}

func (s Spec) clone() *Spec {
	s.Schema = value.Schema{Names: slices.Clone(s.Schema.Names), Types: slices.Clone(s.Schema.Types)}
	s.Key, s.Time, s.Meta = slices.Clone(s.Key), slices.Clone(s.Time), slices.Clone(s.Meta)
	s.hadRetention = s.hadRetention || s.Retention > 0
	return &s
}

// Encode returns the stored form of s.
func (s *Spec) Encode() []byte {
	var e value.Encoder
	if s.isWidened() {
		e.Int(widenedFormat)
	} else {
		e.Int(plainFormat)
	}
	e.Text(s.Name)
	e.Schema(s.Schema)
	e.Texts(s.Key)
	e.Texts(s.Time)
	e.Long(int64(s.Retention))
	e.Bool(s.SyncAppends)
	value.EncodeSlice(&e, s.Meta)
	e.Bool(s.hadRetention || s.Retention > 0)
	for _, types := range s.formerTypes {
		value.EncodeSlice(&e, types)
	}
	return e.Bytes()
}

// DecodeSpec is the inverse of Spec.Encode.
func DecodeSpec(data []byte) (*Spec, error) {
	d := value.NewDecoder(data)
	if err := store.CheckVersion(d.Int(), widenedFormat); err != nil {
		return nil, err
	}
	s := &Spec{
		Name: d.Text(), Schema: d.Schema(), Key: d.Texts(), Time: d.Texts(),
		Retention: time.Duration(d.Long()), SyncAppends: d.Bool(), Meta: value.DecodeSlice[byte](d), hadRetention: d.Bool(),
	}
	for d.Err() == nil && d.Remaining() > 0 {
		types := value.DecodeSlice[value.Type](d)
		d.Require(!slices.ContainsFunc(types, func(t value.Type) bool { return !t.Valid() }), "former column types")
		s.formerTypes = append(s.formerTypes, types)
	}
	if d.Err() != nil || s.validate() != nil {
		return nil, store.ErrCorrupt
	}
	return s, nil
}
