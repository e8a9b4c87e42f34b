package value

import "context"

// Exclusive runs update. Calls on a published dictionary are serialized, so that a read-modify-write loses no update.
func (d *Dict) Exclusive(ctx context.Context, update func() error) error {
	if !d.isPublished() {
		return update()
	}
	if d.exclusive.Load() == nil {
		d.exclusive.CompareAndSwap(nil, new(make(chan struct{}, 1)))
	}
	semaphore := *d.exclusive.Load()
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return update()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
