package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// Format is the version of the records that this build writes, and the newest that it reads. It is stored first in each.
const Format = 1

// Stored catalog keys and key prefixes.
const (
	lastIDKey        = "history/last"
	databasePrefix   = "history/database/"
	tablePrefix      = "history/table/"
	allocationPrefix = "history/files/"
)

// Stored names in the data directory.
const (
	parquetDirectory = "history"
	walDirectory     = "tails"
	fileSuffix       = ".parquet"
)

// storage is the data directory as this package uses it: versioned catalog values, files and warnings.
type storage struct {
	store *store.Store // nil for an in-memory database
}

func (s storage) isInMemory() bool { return s.store == nil }

func newEncoder() *value.Encoder {
	e := &value.Encoder{}
	e.Int(Format)
	return e
}

// readValue decodes a catalog value that begins with a format version.
func (s storage) readValue(key string, decode func(*value.Decoder)) error {
	data, err := s.store.KV().Get(key)
	if err != nil {
		return err
	}
	d := value.NewDecoder(data)
	if err := store.CheckVersion(d.Int(), Format); err != nil {
		return fmt.Errorf("%s was %w", key, err)
	}
	if decode(d); !d.Require(d.Remaining() == 0, "a record's length") {
		return fmt.Errorf("the value of %s is %w: %w", key, store.ErrCorrupt, d.Err())
	}
	return nil
}

func (s storage) commit(changes ...store.Change) error {
	if s.isInMemory() {
		return nil
	}
	return s.store.KV().Commit(changes...)
}

// warnOnError logs a failed maintenance operation, which loses no data and is retried later.
func (s storage) warnOnError(operation string, err error) {
	if err != nil && !errors.Is(err, store.ErrClosed) && !errors.Is(err, context.Canceled) {
		s.store.Warn(fmt.Sprintf("%s: %v", operation, err))
	}
}
