package jobs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/builtins/internal/temporal"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// The values of frequency, which are stored.
const daily, weekly, monthly = "D", "W", "M"

// schedule submits a job at given times of given days.
type schedule struct {
	storedSchedule
	// functions holds jobFunc, and onComplete if there is one. It is nil if the schedule is restored.
	functions []interp.Function
	// isRestored is set if the schedule was loaded from the catalog, and no script has declared it since.
	isRestored bool
	// session is the parent of each run's session.
	session *interp.Session
	// cancelTimer cancels the next run. Jobs.mu guards it.
	cancelTimer func()
}

func (q *Jobs) scheduleBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "scheduleJob", Traits: interp.Effect, Fn: q.scheduleJob,
			Params:  "jobId, jobDesc, jobFunc, scheduleTime, startDate, endDate, frequency, [days], [onComplete], [priority=4], [parallelism=2]",
			Doc:     "Submit a job at some times of each day ('D'), or of some days of each week ('W') or month ('M').",
			Returns: types.ScalarResult(value.String)},
		{Name: "getScheduledJobs", Params: "[jobIdPattern]", Traits: interp.Effect, Fn: q.getScheduledJobs, Doc: "The scheduled jobs, or those whose ID matches a like pattern.",
			Returns: types.TableResult},
		{Name: "deleteScheduledJob", Params: "jobId", Traits: interp.Effect, Fn: q.deleteScheduledJob, Doc: "Delete a scheduled job.", Returns: types.NullResult},
	}
}

// readSortedCounts returns the raw values of argument i in ascending order. All must be from minCount to maxCount.
func readSortedCounts(c *interp.Call, i int, t value.Type, minCount, maxCount int64, expected string) []int64 {
	if c.Has(i) && (c.Arg(i).Type() == t || t == value.Int && c.Arg(i).Type().IsInteger()) {
		if counts := slices.Sorted(slices.Values(c.Vector(i).Counts())); len(counts) > 0 && counts[0] >= minCount && counts[len(counts)-1] <= maxCount {
			return counts
		}
	}
	c.Abort(c.BadArg(i, expected))
	return nil
}

func readSchedule(c *interp.Call) *schedule {
	const minutesPerDay, maxDate = 24 * 60, 2_932_896 // 9999.12.31
	s := &schedule{functions: []interp.Function{interp.PublishFunction(c.Func(2))}, session: c.Session.NewDetached(nil), storedSchedule: storedSchedule{
		Version: storageVersion, ID: c.Text(0), RequestedID: c.Text(0), Description: c.Text(1), User: c.Session.Identity().User, Catalog: c.Session.Catalog,
		Minutes:   readSortedCounts(c, 3, value.Minute, 0, minutesPerDay-1, "one or more times such as 09:30m"),
		FirstDate: readSortedCounts(c, 4, value.Date, 0, maxDate, "a DATE")[0],
		Frequency: c.Choice(6, daily, weekly, monthly), Priority: c.IntOr(9, defaultPriority), Parallelism: c.IntOr(10, defaultParallelism),
	}}
	s.LastDate = readSortedCounts(c, 5, value.Date, s.FirstDate, maxDate, "a DATE that is not before startDate")[0]
	switch s.Frequency {
	case weekly:
		s.Days = readSortedCounts(c, 7, value.Int, 0, 6, "days of the week, from 0 for Sunday to 6")
	case monthly:
		s.Days = readSortedCounts(c, 7, value.Int, 1, 31, "days of the month, from 1 to 31")
	}
	if c.Has(8) {
		s.functions = append(s.functions, interp.PublishFunction(c.Func(8)))
	}
	if s.ID == "" {
		c.Abort(c.BadArg(0, "a non-empty string"))
	}
	checkPriorityArgs(c, s.Priority, 9, s.Parallelism)
	return s
}

func (s *schedule) isScheduledOn(day time.Time) bool {
	return s.Frequency == daily ||
		s.Frequency == weekly && slices.Contains(s.Days, int64(day.Weekday())) ||
		s.Frequency == monthly && slices.Contains(s.Days, int64(day.Day()))
}

// findNextRun returns the first time to run that is later than now, by now's wall clock.
func (s *schedule) findNextRun(now time.Time) (due time.Time, ok bool) {
	const secondsPerDay = 24 * 60 * 60
	for day := max(s.FirstDate, now.Unix()/secondsPerDay-1); day <= s.LastDate; day++ {
		date := time.Unix(day*secondsPerDay, 0).UTC()
		for _, minute := range s.Minutes {
			if due = temporal.ResolveWallClock(day, time.Duration(minute)*time.Minute, now.Location()); due.After(now) && s.isScheduledOn(date) {
				return due, true
			}
		}
	}
	return due, false
}

func (q *Jobs) scheduleJob(c *interp.Call) (value.Value, error) {
	s := readSchedule(c)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed {
		return value.Null(), errClosing
	}
	// A script that runs again replaces the job that it scheduled in an earlier process.
	index := slices.IndexFunc(q.schedules, func(old *schedule) bool { return old.isRestored && old.RequestedID == s.RequestedID })
	if index >= 0 {
		s.ID, s.Number = q.schedules[index].ID, q.schedules[index].Number
	} else {
		for n := 0; q.findScheduleIndex(s.ID) >= 0; n++ {
			s.ID = fmt.Sprintf("%s%s%03d", s.RequestedID, c.Now().Format("20060102"), n)
		}
		if count := len(q.schedules); count > 0 {
			s.Number = q.schedules[count-1].Number + 1
		}
	}
	if q.catalog != nil {
		stored := s.storedSchedule
		var err error
		stored.Functions, err = encodeFunctions(c.Thread, s.functions...)
		if err := q.catalog.Commit(makeCatalogChange(c.Thread, "scheduled job "+s.ID, schedulePrefix+s.ID, stored, err)); err != nil {
			return value.Null(), err
		}
	}
	if index >= 0 {
		q.schedules[index].cancelTimer()
		q.schedules[index] = s
	} else {
		q.schedules = append(q.schedules, s)
	}
	q.setTimerLocked(s, s.session.Host.Now())
	return value.NewString(s.ID), nil
}

func (q *Jobs) findScheduleIndex(id string) int {
	return slices.IndexFunc(q.schedules, func(s *schedule) bool { return s.ID == id })
}

// setTimerLocked sets the timer for the next run.
func (q *Jobs) setTimerLocked(s *schedule, now time.Time) {
	s.cancelTimer = func() {}
	if due, ok := s.findNextRun(now); ok {
		s.cancelTimer = s.session.Host.Clock.At(due, func() { q.fireTimer(s, due) })
	}
}

func (q *Jobs) fireTimer(s *schedule, due time.Time) {
	now := s.session.Host.Now()
	if now.Before(due) {
		now = due // the wall clock was set back, and the run must not repeat
	}
	q.mu.Lock()
	isScheduled := slices.Contains(q.schedules, s)
	if isScheduled {
		q.setTimerLocked(s, now)
	}
	q.mu.Unlock()
	if !isScheduled {
		return
	}
	if err := q.launchScheduled(s, now); err != nil {
		s.session.Host.Logger.Warn(fmt.Sprintf("scheduled job %s did not run: %v", s.ID, err))
	}
}

func (q *Jobs) launchScheduled(s *schedule, now time.Time) (err error) {
	functions := s.functions
	if s.isRestored {
		if functions, err = decodeFunctions(s.session.Host, s.Functions); err != nil {
			return err
		}
	}
	j := &job{id: s.ID, description: s.Description, fn: interp.PublishFunction(functions[0]), priority: s.Priority, parallelism: s.Parallelism}
	if len(functions) > 1 {
		j.onComplete = interp.PublishFunction(functions[1])
	}
	return q.launchJob(j, s.session, now, uint64(now.UnixNano()))
}

func (q *Jobs) deleteScheduledJob(c *interp.Call) (value.Value, error) {
	id := c.Text(0)
	q.mu.Lock()
	defer q.mu.Unlock()
	index := q.findScheduleIndex(id)
	if index < 0 {
		return value.Null(), fmt.Errorf("there is no scheduled job %q; getScheduledJobs() lists them", id)
	}
	if q.catalog != nil {
		if err := q.catalog.Commit(store.Delete(schedulePrefix + id)); err != nil {
			return value.Null(), err
		}
	}
	q.schedules[index].cancelTimer()
	q.schedules = slices.Delete(q.schedules, index, index+1)
	return value.Null(), nil
}

func (q *Jobs) stopSchedules() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, s := range q.schedules {
		s.cancelTimer()
	}
	q.schedules = nil
}

func (q *Jobs) getScheduledJobs(c *interp.Call) (value.Value, error) {
	q.mu.Lock()
	all := slices.Clone(q.schedules)
	q.mu.Unlock()
	pattern := value.NewString(c.TextOr(0, "%"))
	all = slices.DeleteFunc(all, func(s *schedule) bool {
		matches, err := c.CallNamed("like", value.NewString(s.ID), pattern)
		c.Abort(err)
		return matches.RawLong() != 1
	})
	out := report.New(c, "userId STRING, jobId STRING, jobDesc STRING, startDate DATE, endDate DATE, frequency STRING, scheduleTime STRING, days STRING")
	for _, s := range all {
		text := value.NewString
		out.Add(text(s.session.Identity().User), text(s.ID), text(s.Description), value.NewCounted(value.Date, s.FirstDate),
			value.NewCounted(value.Date, s.LastDate), text(s.Frequency), joinCounts(value.Minute, s.Minutes), joinCounts(value.Int, s.Days))
	}
	return out.Value(), nil
}

func joinCounts(t value.Type, counts []int64) value.Value {
	texts := make([]string, len(counts))
	for i, n := range counts {
		texts[i] = value.NewCounted(t, n).String()
	}
	return value.NewString(strings.Join(texts, " "))
}
