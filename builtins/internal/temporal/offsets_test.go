package temporal

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

// These have shifts of 20 and 30 minutes and of 2 hours, negative daylight saving time,
// transitions at midnight, southern summers, and skipped and repeated days.
var testZones = strings.Fields(`UTC America/Chicago America/New_York America/St_Johns America/Sao_Paulo America/Santiago
	America/Havana America/Caracas America/Juneau America/Nuuk Europe/Paris Europe/London Europe/Dublin Europe/Moscow
	Africa/Casablanca Africa/Cairo Africa/Monrovia Asia/Shanghai Asia/Tehran Asia/Kathmandu Asia/Pyongyang Asia/Gaza
	Asia/Singapore Australia/Sydney Australia/Lord_Howe Pacific/Auckland Pacific/Chatham Pacific/Apia Pacific/Kwajalein
	Pacific/Kiritimati Antarctica/Troll`)

type transition struct{ instant, before, after int64 }

// scanTransitions finds the transitions from 1850 to 2050 by bisection on offsets alone.
func scanTransitions(zone *time.Location) (transitions []transition) {
	const step, first, last = 2 * secondsPerDay, -120 * 365 * secondsPerDay, 80 * 365 * secondsPerDay
	for start := int64(first); start < last; start += step {
		low, high, before := start, start+step, lookupOffset(zone, start)
		if lookupOffset(zone, high) == before {
			continue
		}
		for high-low > 1 {
			if middle := low + (high-low)/2; lookupOffset(zone, middle) == before {
				low = middle
			} else {
				high = middle
			}
		}
		transitions = append(transitions, transition{high, before, lookupOffset(zone, high)})
	}
	return transitions
}

// calculateInstant applies the rule to a local time near the transition: the new offset
// holds once the clock is past both of the times that it shows at the transition.
func (tr transition) calculateInstant(local int64) int64 {
	if local < tr.instant+max(tr.before, tr.after) {
		return local - tr.before
	}
	return local - tr.after
}

func loadZone(t *testing.T, name string) *time.Location {
	return testutil.Must(time.LoadLocation(name))(t)
}

func TestLocalTimesNearTransitionsFollowOneRule(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range testZones {
		from, to := loadZone(t, name), loadZone(t, testZones[random.IntN(len(testZones))])
		var input, expected []int64
		for _, tr := range scanTransitions(from) {
			for _, edge := range []int64{tr.instant + tr.before, tr.instant + tr.after} {
				for _, distance := range []int64{-1, 0, 1, -900, 900, random.Int64N(secondsPerDay), -random.Int64N(secondsPerDay)} {
					local := edge + distance
					instant := tr.calculateInstant(local)
					day := value.FloorDiv(local, secondsPerDay)
					if actual := ResolveWallClock(day, time.Duration(local-day*secondsPerDay)*time.Second, from); actual.Unix() != instant {
						t.Fatalf("%s %s: expected %v, actual %v", name, time.Unix(local, 0).UTC().Format(time.DateTime), time.Unix(instant, 0).In(from), actual)
					}
					input, expected = append(input, local*1000+7), append(expected, (instant+lookupOffset(to, instant))*1000+7)
				}
			}
		}
		if len(input) == 0 && name != "UTC" {
			t.Fatalf("%s has no transitions", name)
		}
		converted, err := convertZone(value.OfCounts(value.Timestamp, input).Value(), from, to)
		if err != nil {
			t.Fatal(err)
		}
		for i, actual := range converted.Vector().Counts() {
			if actual != expected[i] {
				t.Fatalf("%v from %v to %v: expected %d, actual %d", time.UnixMilli(input[i]).UTC(), from, to, expected[i], actual)
			}
		}
	}
}

// Both zones change on one day, an hour apart, so the difference is the same at both ends of that day.
func TestCachedDayKeepsTransitionsThatCancel(t *testing.T) {
	midnight := time.Date(2024, time.March, 10, 0, 0, 0, 0, time.UTC).Unix()
	converter := newZoneConverter(loadZone(t, "America/New_York"), loadZone(t, "America/Chicago"), 24)
	for _, hours := range [][2]int64{{0, -1}, {1, 0}, {3, 1}, {4, 3}, {23, 22}} {
		if actual := converter.convert(midnight+hours[0]*3600) - midnight; actual != hours[1]*3600 {
			t.Errorf("hour %d: expected hour %d, actual second %d", hours[0], hours[1], actual)
		}
	}
}
