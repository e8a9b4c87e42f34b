package kernel

// cancellation is a context's Done channel, or nil.
type cancellation <-chan struct{}

// cancelInterval is the number of rows or comparisons from one cancellation check to the next.
const cancelInterval = 1 << 12

func (c cancellation) isCancelled() bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
