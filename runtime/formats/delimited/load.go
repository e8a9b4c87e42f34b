package delimited

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
)

// Source opens UTF-8 text at its start. It is called again if a later cell changes how the earlier cells of its column
// must be parsed.
type Source func() (io.ReadCloser, error)

// Parse returns the rows of data, or the first parse error as a *cells.Error.
func Parse(ctx context.Context, data []byte, options Options) (*value.Table, error) {
	options.Size = int64(len(data))
	if options.blockSize == 0 {
		options.blockSize = min(blockSize, len(data)+1)
	}
	return Load(ctx, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }, options)
}

// Load reads an entire input in parallel.
func Load(ctx context.Context, open Source, options Options) (*value.Table, error) {
	r := &Reader{options: options}
	if err := r.parseUntilResolved(ctx, open, r.reserveRows); err != nil {
		return nil, err
	}
	return cells.TakeTable(r.columns), nil
}

var errChanged = errors.New("the file has changed since it was first read")

// ValidatedInput is an input that has been parsed once without error, and whose column types are resolved.
type ValidatedInput struct {
	reader *Reader
	open   Source
}

// Validate parses an entire input in parallel, and discards its rows.
func Validate(ctx context.Context, open Source, options Options) (*ValidatedInput, error) {
	r := &Reader{options: options}
	err := r.parseUntilResolved(ctx, open, func() error {
		cells.TakeTable(r.columns)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &ValidatedInput{reader: r, open: open}, nil
}

// Schema returns the columns that Load would return.
func (s *ValidatedInput) Schema() value.Schema { return cells.TakeTable(s.reader.columns).Schema() }

// ForEachBatch reads the input again, and calls visit with the rows of about batchBytes of text at a time, on the caller's goroutine.
func (s *ValidatedInput) ForEachBatch(ctx context.Context, batchBytes int64, visit func(*value.Table) error) error {
	in, err := s.open()
	if err != nil {
		return err
	}
	defer in.Close()
	r := s.reader.cloneWithInput(in)
	if err := r.readPreamble(); err != nil {
		return err
	}
	for hasMore := true; hasMore; {
		var rows *value.Table
		if rows, hasMore, err = r.readRange(ctx, batchBytes); err == nil && rows.Len() > 0 {
			err = visit(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cloneWithInput returns a reader of in that has r's layout and resolved column types.
func (r *Reader) cloneWithInput(in io.Reader) *Reader {
	next := &Reader{options: r.options, layout: r.layout, positions: r.positions}
	for _, c := range r.columns {
		next.columns = append(next.columns, c.Clone())
	}
	next.rewind(in)
	return next
}

// readRange reads about size bytes of an input whose types are resolved.
func (r *Reader) readRange(ctx context.Context, size int64) (_ *value.Table, hasMore bool, err error) {
	if hasMore, err = r.readBlocks(ctx, r.splitter.offset()+size, nil); err != nil {
		return nil, false, err
	}
	if needsReparse, err := cells.ResolveTypes(r.columns); err != nil || needsReparse {
		return nil, false, errChanged
	}
	return cells.TakeTable(r.columns), hasMore, nil
}

// parseUntilResolved reads the input repeatedly until each column has been parsed with a single format.
func (r *Reader) parseUntilResolved(ctx context.Context, open Source, afterCommit func() error) error {
	for needsReparse := true; needsReparse; {
		in, err := open()
		if err != nil {
			return err
		}
		r.rewind(in)
		if err = r.readPreamble(); err == nil {
			_, err = r.readBlocks(ctx, -1, afterCommit)
		}
		if _ = in.Close(); err != nil { // the input is read-only
			return err
		}
		if needsReparse, err = cells.ResolveTypes(r.columns); err != nil && !r.options.TypesOnly {
			return err
		}
	}
	r.reportWarnings()
	return nil
}

// reserveRows allocates capacity for the row count extrapolated from the input's size, so that the columns are not copied
// as they grow.
func (r *Reader) reserveRows() error {
	if r.rowCount <= r.rowCapacity {
		return nil
	}
	extraRowCount, bytesRead := r.rowCount/2, r.boundaries[len(r.boundaries)-1].offset
	if remainingBytes := r.options.Size - bytesRead; remainingBytes >= 0 {
		extraRowCount = int(float64(remainingBytes) / float64(bytesRead) * float64(r.rowCount) * 1.05)
	}
	extraRowCount = min(extraRowCount, value.MaxLen-r.rowCount)
	if r.options.Reserve != nil {
		rowBytes := int64(0)
		for _, c := range r.columns {
			if rowBytes += c.Type().ElementBytes(); c.Type() == value.String {
				rowBytes += bytesRead / int64(r.rowCount*r.width)
			}
		}
		if err := r.options.Reserve(int64(extraRowCount) * rowBytes); err != nil {
			return err
		}
	}
	for _, c := range r.columns {
		c.Reserve(extraRowCount)
	}
	r.rowCapacity = r.rowCount + extraRowCount
	return nil
}

// pipeline coordinates workers that split blocks sequentially, parse them in parallel, and commit them in order.
type pipeline struct {
	*Reader
	ctx         context.Context
	limit       int64
	afterCommit func() error

	splitMu       sync.Mutex
	lastCommitted chan struct{} // closed once the latest block has been committed
	stopped       bool
	hasMore       bool

	err    error // written only by the worker that is committing
	cancel context.CancelFunc
}

// readBlocks reads up to the block that reaches the offset limit, or to the end if limit is negative. It calls
// afterCommit, if not nil, after each block.
func (r *Reader) readBlocks(ctx context.Context, limit int64, afterCommit func() error) (hasMore bool, err error) {
	p := &pipeline{Reader: r, limit: limit, afterCommit: afterCommit, lastCommitted: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(ctx)
	defer p.cancel()
	close(p.lastCommitted)
	// The first block is parsed alone: it eliminates most candidate formats, and is often the only one.
	if p.processBlock(&r.worker) && (!r.splitter.atEOF || len(r.splitter.rest) > 0) {
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) - 1 {
			workers.Go(func() { p.runWorker(&worker{}) })
		}
		p.runWorker(&r.worker)
		workers.Wait()
	}
	if p.err == nil {
		p.err = context.Cause(ctx)
	}
	return p.hasMore, p.err
}

func (p *pipeline) runWorker(w *worker) {
	for p.processBlock(w) {
	}
}

// processBlock splits, parses and commits one block, and reports whether to continue.
func (p *pipeline) processBlock(w *worker) bool {
	p.splitMu.Lock()
	if p.stopped || p.ctx.Err() != nil {
		p.splitMu.Unlock()
		return false
	}
	var err error
	w.block, err = p.splitter.nextBlock(w.block)
	offset, previousCommitted, committed := p.splitter.offset(), p.lastCommitted, make(chan struct{})
	p.hasMore = err == nil && p.limit >= 0 && offset >= p.limit
	p.lastCommitted, p.stopped = committed, err != nil || p.hasMore
	p.splitMu.Unlock()

	defer close(committed)
	if err == nil {
		w.parse(p.Reader)
	}
	if <-previousCommitted; p.err != nil || errors.Is(err, io.EOF) {
		return false
	}
	if err == nil {
		err = p.commit(w, offset)
	}
	if err != nil {
		p.err = p.addErrorLine(err)
		p.cancel()
	}
	return err == nil
}

func (p *pipeline) commit(w *worker, offset int64) error {
	if err := p.appendBlock(w); err != nil {
		return err
	}
	if p.boundaries = append(p.boundaries, blockBoundary{offset, p.line}); p.options.Progress != nil {
		p.options.Progress(p.rowCount, offset)
	}
	if p.afterCommit != nil {
		return p.afterCommit()
	}
	return nil
}
