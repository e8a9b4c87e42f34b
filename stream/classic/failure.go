package classic

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// ErrHandlerFailed is wrapped by the error with which Close reports rows that a handler or filter failed on.
var ErrHandlerFailed = errors.New("failed")

// maxReportedRanges bounds the offset ranges that Close lists for one subscription. The log has all of them.
const maxReportedRanges = 20

// offsetRange is the rows from start up to, but not including, end.
type offsetRange struct{ start, end int64 }

func (r offsetRange) String() string {
	if r.end == r.start+1 {
		return fmt.Sprint(r.start)
	}
	return fmt.Sprintf("%d to %d", r.start, r.end-1)
}

func formatOffsets(ranges ...offsetRange) string {
	texts := make([]string, len(ranges))
	for i, r := range ranges {
		texts[i] = r.String()
	}
	switch {
	case len(ranges) == 0:
		return ""
	case len(ranges) == 1 && ranges[0].end == ranges[0].start+1:
		return " on the row at offset " + texts[0]
	default:
		return " on the rows at offsets " + strings.Join(texts, ", ")
	}
}

// failureReport accumulates the failures of one topic.
type failureReport struct {
	topic        Topic
	ranges       []offsetRange
	omittedCount int64
	firstError   string
}

// failureReports outlives the subscriptions, so that unsubscribing does not hide a failure.
type failureReports struct {
	mu      sync.Mutex
	reports []*failureReport
}

func (f *failureReports) addFailure(topic Topic, rows offsetRange, message string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	index := slices.IndexFunc(f.reports, func(r *failureReport) bool { return r.topic == topic })
	if index < 0 {
		index, f.reports = len(f.reports), append(f.reports, &failureReport{topic: topic, firstError: message})
	}
	r := f.reports[index]
	switch count := len(r.ranges); {
	case rows.start == rows.end:
	case count > 0 && r.ranges[count-1].end == rows.start:
		r.ranges[count-1].end = rows.end
	case count < maxReportedRanges:
		r.ranges = append(r.ranges, rows)
	default:
		r.omittedCount += rows.end - rows.start
	}
}

func (f *failureReports) joinErrors() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var errs []error
	for _, r := range f.reports {
		offsets := formatOffsets(r.ranges...)
		if r.omittedCount > 0 {
			offsets += fmt.Sprintf(" and %d more", r.omittedCount)
		}
		errs = append(errs, fmt.Errorf("subscription %s %w%s; first error: %s", r.topic, ErrHandlerFailed, offsets, r.firstError))
	}
	return errors.Join(errs...)
}

// recordFailure records that rowCount rows, from offset start up to batchEnd, were not handled. Consecutive batches
// with the same error share a second log line, written after the last of them.
func (s *Subscription) recordFailure(start int64, rowCount int, err error) {
	if s.ctx.Err() != nil {
		return
	}
	rows, message := offsetRange{start, s.batchEnd}, err.Error()
	s.failures.addFailure(s.Topic, rows, message)
	if s.stats.LastError == message && s.unloggedFailures.end == start {
		s.unloggedFailures.end = rows.end
	} else {
		s.flushFailureLog()
		s.logFailure(rows, message)
		s.unloggedFailures = offsetRange{rows.end, rows.end}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.FailedRows += int64(rowCount)
	s.stats.LastFailedOffset, s.stats.LastFailureTime, s.stats.LastError = s.batchEnd-1, s.thread.Now(), message
}

func (s *Subscription) flushFailureLog() {
	if s.unloggedFailures.start < s.unloggedFailures.end {
		s.logFailure(s.unloggedFailures, s.stats.LastError)
		s.unloggedFailures.start = s.unloggedFailures.end
	}
}

func (s *Subscription) logFailure(rows offsetRange, message string) {
	offsets := ""
	if rows.start < rows.end {
		offsets = formatOffsets(rows)
	}
	s.thread.Log(fmt.Sprintf("subscription %s failed%s: %s", s.Topic, offsets, message))
}
