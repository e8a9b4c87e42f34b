package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/value"
)

// refreshInterval is the polling interval of a live view.
const refreshInterval = 250 * time.Millisecond

// runLiveView calls draw immediately and then every refreshInterval, until a key is pressed.
func (c *console) runLiveView(ctx context.Context, draw func(ctx context.Context) error) error {
	first := true
	return c.runInterruptible(ctx, true, func(interruptCtx context.Context) error {
		// The first frame is drawn even if input is already queued.
		for drawCtx := ctx; first || interruptCtx.Err() == nil; drawCtx, first = interruptCtx, false {
			if err := draw(drawCtx); err != nil && drawCtx.Err() == nil {
				return err
			}
			select {
			case <-interruptCtx.Done():
			case <-time.After(refreshInterval):
			}
		}
		return nil
	})
}

// streamTableCode returns an expression for the stream table name.
func streamTableCode(name string) string {
	return "useOrcaStreamTable(" + quoteString(name) + ", t -> t)"
}

// resolveTableCode returns an expression for a command's argument, which is tried as a variable, then as a stream
// table, then as an expression.
func (c *console) resolveTableCode(ctx context.Context, name string) string {
	_, variables := c.backend.Complete(ctx, "", 0)
	if !slices.Contains(variables, name) && slices.Contains(c.queryNames(ctx, "getOrcaStreamTableMeta"), name) {
		return streamTableCode(name)
	}
	return name
}

// tailResult is the result of the builtin tableTail.
type tailResult struct {
	rows                 *value.Table
	next, skipped, count int64
}

func (c *console) queryTail(ctx context.Context, table string, from int64, limit int) (tailResult, error) {
	x, err := c.backend.Query(ctx, fmt.Sprintf("tableTail(%s, %dl, %d)", table, from, limit))
	if err != nil {
		return tailResult{}, err
	}
	if x.Dict() == nil {
		return tailResult{}, errors.New("expected the name of a table")
	}
	getField := func(name string) value.Value { item, _ := x.Dict().Lookup(value.NewString(name)); return item }
	return tailResult{getField("rows").Table(), getField("next").Long(), getField("skipped").Long(), getField("count").Long()}, nil
}

func (c *console) followTable(ctx context.Context, name string) error {
	const initialRows = 10
	var printer display.BatchPrinter
	table, next, limit, started := c.resolveTableCode(ctx, name), int64(0), initialRows, false
	defer c.screen.SetStatus()
	return c.runLiveView(ctx, func(ctx context.Context) error {
		t, err := c.queryTail(ctx, table, next, limit)
		if err != nil {
			return err
		}
		viewport := c.screen.Viewport()
		if started && t.skipped > 0 {
			c.screen.PrintStyled(display.Faint, "… "+display.FormatCount(int(t.skipped), "row")+" omitted")
		}
		if !started || t.rows.Len() > 0 {
			c.screen.PrintLines(printer.FormatBatch(viewport, t.rows)...)
		}
		c.screen.SetStatus(viewport.ApplyStyle(display.Faint, display.Truncate(display.FormatCount(int(t.count), "row")+"; press any key to stop", viewport.Width-1)))
		next, limit, started = t.next, viewport.Height, true
		return nil
	})
}
