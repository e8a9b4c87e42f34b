package interp

import "context"

// Progress is the state of a long-running operation.
type Progress struct {
	// Label describes the operation: "loading trades.csv".
	Label string
	// Done and Total count Unit, such as "rows" or "bytes". Total is 0 if it is not known.
	Done, Total int64
	Unit        string
}

type progressKey struct{}

// WithProgress returns a context whose threads pass their progress to report, from any goroutine.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// ReportProgress passes p to the callback of WithProgress, if there is one. It is cheap enough to call for each batch.
func (s *interruptState) ReportProgress(p Progress) {
	if report, ok := s.ctx.Value(progressKey{}).(func(Progress)); ok {
		report(p)
	}
}
