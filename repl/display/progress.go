package display

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dosh-db/dosh/runtime/interp"
)

const (
	// progressDelay suppresses the progress bar for short operations.
	progressDelay    = 500 * time.Millisecond
	progressInterval = 200 * time.Millisecond
	barWidth         = 20
)

// ShowProgress displays the progress that threads of the returned context report, until stop is called. While they
// report none, it displays the result of fallback, if any.
func (s *Screen) ShowProgress(ctx context.Context, fallback func() (interp.Progress, bool)) (progressCtx context.Context, stop func()) {
	if !s.CanRedraw() {
		return ctx, func() {}
	}
	var latest atomic.Pointer[interp.Progress]
	var wg sync.WaitGroup
	done := make(chan struct{})
	wg.Go(func() {
		defer s.SetStatus()
		for wait := progressDelay; ; wait = progressInterval {
			select {
			case <-done:
				return
			case <-time.After(wait):
			}
			if p := latest.Load(); p != nil && (p.Total == 0 || p.Done < p.Total) {
				s.SetStatus(s.Viewport().formatProgressBar(*p))
			} else if p, ok := fallback(); ok {
				s.SetStatus(s.Viewport().formatProgressBar(p))
			} else {
				s.SetStatus()
			}
		}
	})
	return interp.WithProgress(ctx, func(p interp.Progress) { latest.Store(&p) }), func() {
		close(done)
		wg.Wait()
	}
}

func (v Viewport) formatProgressBar(progress interp.Progress) string {
	text := humanize.Comma(progress.Done) + " " + progress.Unit
	if progress.Unit == "bytes" {
		text = humanize.Bytes(uint64(progress.Done))
	}
	if progress.Total > 0 {
		fraction := min(max(float64(progress.Done)/float64(progress.Total), 0), 1)
		filledCells := int(fraction * barWidth)
		text = fmt.Sprintf("%s%s %3d%%  %s", strings.Repeat("█", filledCells), strings.Repeat("░", barWidth-filledCells), int(fraction*100), text)
	}
	return v.ApplyStyle(Faint, Truncate(text+"  "+progress.Label, v.Width-1))
}
