package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/database"
	"github.com/dosh-db/dosh/stream/table"
)

// errNoConnector is retried, so that a stored graph resumes under a program that registers the connector.
var errNoConnector = errors.New("no connector is registered")

// findConnector returns the connector for address, with its configuration.
func (env *Env) findConnector(address string, options value.Value, schema value.Schema) (connector.Connector, connector.Config, error) {
	config := connector.Config{
		Address: address, Options: options, Schema: schema, DenyNetwork: env.Host.DenyNetwork,
		ReadFile: func(name string) ([]byte, error) {
			path, err := env.Host.ResolvePath(name)
			if err != nil {
				return nil, err
			}
			return path.ReadFile()
		},
	}
	scheme, _, hasScheme := strings.Cut(address, "://")
	if !hasScheme {
		return nil, config, fmt.Errorf("%s is not a stream table, a stored table or an address of the form scheme://path", address)
	}
	index := slices.IndexFunc(env.Connectors, func(c connector.Connector) bool { return c.Scheme() == scheme })
	if index < 0 {
		return nil, config, fmt.Errorf("%w for the scheme of %s", errNoConnector, address)
	}
	return env.Connectors[index], config, nil
}

func (env *Env) newConnectorSource(n *Node, options value.Value) (connector.Source, error) {
	c, config, err := env.findConnector(n.Origin.Address, options, n.Output)
	if err != nil {
		return nil, err
	}
	return c.NewSource(config)
}

// newSink returns the unconnected sink of a stored table or a connector.
func (env *Env) newSink(catalog, address string, options value.Value, schema value.Schema) (connector.Sink, error) {
	if t, err := env.ResolveStoredTable(catalog, address); err != nil {
		return nil, err
	} else if t != nil {
		sink := t.Sink(schema, t.Schema().Names)
		return &storedTableSink{sink: sink}, sink.CheckColumns()
	}
	c, config, err := env.findConnector(address, options, schema)
	if err != nil {
		return nil, err
	}
	return c.NewSink(config)
}

// storedTableSink is the connector.Sink of a stored table.
type storedTableSink struct {
	sink     *database.Sink
	writerID string
}

func (s *storedTableSink) Connect(_ context.Context, writer connector.Writer) (int64, error) {
	s.writerID = writer.ID
	step, ok := s.sink.WriterOffset(writer.ID)
	if !ok {
		step = connector.NoStep
	}
	return step, nil
}

func (s *storedTableSink) ValidateRows(ctx context.Context, rows *value.Table) error {
	return s.sink.Validate(ctx, rows)
}

func (s *storedTableSink) WriteStep(ctx context.Context, step int64, rows *value.Table) error {
	return s.sink.Write(ctx, table.WriterOffset{Writer: s.writerID, Step: step}, rows)
}

func (s *storedTableSink) Flush(ctx context.Context) error { return s.sink.Flush(ctx) }

func (s *storedTableSink) Close() error { return s.sink.Close() }

// rejectsSuffix is stored: it ends the name of a connector source's table of rejects.
const rejectsSuffix = "_errors"

// newRejectsSchema returns the columns for connector.Reject. They are stored in Origin.Rejects.
func newRejectsSchema() value.Schema {
	return value.Schema{
		Names: []string{"time", "topic", "partition", "offset", "key", "payload", "error"},
		Types: []value.Type{value.Timestamp, value.Symbol, value.Int, value.Long, value.Blob, value.Blob, value.String},
	}
}

// tableCommitter is the connector.Committer of one source. It stores each offset as a writer offset of the table.
type tableCommitter struct {
	env           *Env
	rows, rejects *table.Table
	onHealthy     func()
}

func (c *tableCommitter) Offsets() connector.Offsets {
	offsets := connector.Offsets{}
	for _, offset := range c.rows.WriterOffsets() {
		offsets[offset.Writer] = offset.Step
	}
	return offsets
}

// hasCommitted reports whether every offset has been reached.
func (c *tableCommitter) hasCommitted(offsets connector.Offsets) bool {
	for key, expected := range offsets {
		if actual, ok := c.rows.WriterOffset(key); !ok || actual < expected {
			return false
		}
	}
	return true
}

// Commit syncs the rejects before it writes the rows and offsets. After a crash in between,
// the source reads the input again, and the offsets of the rejects table deduplicate the rejects.
func (c *tableCommitter) Commit(batch connector.Batch) error {
	if len(batch.Rejects) > 0 {
		if err := c.writeRejects(batch.Rejects); err != nil {
			return err
		}
		if err := c.Sync(); err != nil {
			return err
		}
	}
	return writeWithOffsets(c.rows, batch.Rows, batch.Offsets)
}

func (c *tableCommitter) writeRejects(rejects []connector.Reject) error {
	schema, timestamp := newRejectsSchema(), value.WallClock(c.env.Host.Now(), value.Timestamp)
	columns, offsets := schema.Empty().Columns(), connector.Offsets{}
	for _, r := range rejects {
		if r.OffsetKey != "" {
			if stored, ok := c.rejects.WriterOffset(r.OffsetKey); ok && r.NextOffset <= stored {
				continue
			}
			if highest, ok := offsets[r.OffsetKey]; !ok || r.NextOffset > highest {
				offsets[r.OffsetKey] = r.NextOffset
			}
		}
		for i, cell := range []value.Value{
			timestamp, value.NewString(r.Topic), value.NewLong(int64(r.Partition)), value.NewLong(r.Offset),
			value.NewString(string(r.Key)), value.NewString(string(r.Payload)), value.NewString(r.Reason),
		} {
			if err := columns[i].Push(cell); err != nil {
				return err
			}
		}
	}
	return writeWithOffsets(c.rejects, value.TableOf(schema.Names, columns), offsets)
}

func writeWithOffsets(t *table.Table, rows *value.Table, offsets connector.Offsets) error {
	write := table.Write{Rows: rows, AllowMissingColumns: true}
	for _, key := range slices.Sorted(maps.Keys(offsets)) {
		write.WriterOffsets = append(write.WriterOffsets, table.WriterOffset{Writer: key, Step: offsets[key]})
	}
	_, err := t.Write(write)
	return err
}

func (c *tableCommitter) Sync() error { return c.env.Storage.Sync() }

func (c *tableCommitter) ReportHealthy() { c.onHealthy() }
