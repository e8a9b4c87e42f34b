package temporal

import (
	"math/bits"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

const secondsPerDay = 24 * 60 * 60

// ResolveWallClock is the inverse of WallClock: it returns the instant at which a clock in zone shows sinceMidnight on
// a day counted from 1970. Unlike time.Date it has one rule in every zone, that of resolveOffset.
func ResolveWallClock(day int64, sinceMidnight time.Duration, zone *time.Location) time.Time {
	local := day*secondsPerDay + int64(sinceMidnight/time.Second)
	return time.Unix(local-resolveOffset(zone, local), int64(sinceMidnight%time.Second)).In(zone)
}

// lookupOffset returns the UTC offset of zone at a Unix time, in seconds.
func lookupOffset(zone *time.Location, instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(zone).Zone()
	return int64(offset)
}

// resolveOffset returns the UTC offset of a local time in seconds since 1970. A time that a
// transition repeats or skips takes the offset from before the transition, as in RFC 5545.
// No offset reaches a day, and no zone has two transitions within two days.
func resolveOffset(zone *time.Location, local int64) int64 {
	before := lookupOffset(zone, local-secondsPerDay)
	if after := lookupOffset(zone, local-before); after != before && lookupOffset(zone, local-after) == after {
		return after
	}
	return before
}

// zoneConverter converts local times between two zones. It caches the offsets of
// each day that occurs more than once, since a zone lookup is a search.
type zoneConverter struct {
	from, to *time.Location
	// days is a direct-mapped cache, whose length is a power of two.
	days []cachedDay
}

type offsetPair struct{ from, to int32 }

type cachedDay struct {
	day     int64
	offsets offsetPair
	state   dayState
}

type dayState uint8

const (
	dayUnseen dayState = iota
	daySeenOnce
	dayUniform
	dayWithTransition
)

func newZoneConverter(from, to *time.Location, rowCount int) zoneConverter {
	const maxCachedDays = 1 << 15
	return zoneConverter{from, to, make([]cachedDay, min(1<<bits.Len(uint(rowCount/8)), maxCachedDays))}
}

func (z *zoneConverter) lookupOffsets(local int64) offsetPair {
	from := resolveOffset(z.from, local)
	return offsetPair{int32(from), int32(lookupOffset(z.to, local-from))}
}

// convert takes and returns seconds since 1970.
func (z *zoneConverter) convert(local int64) int64 {
	day := value.FloorDiv(local, secondsPerDay)
	entry := &z.days[day&int64(len(z.days)-1)]
	switch {
	case entry.state == dayUnseen || entry.day != day:
		*entry = cachedDay{day: day, state: daySeenOnce}
	case entry.state == daySeenOnce:
		entry.offsets, entry.state = z.lookupOffsets(day*secondsPerDay), dayUniform
		if z.lookupOffsets((day+1)*secondsPerDay-1) != entry.offsets {
			entry.state = dayWithTransition
		}
	}
	offsets := entry.offsets
	if entry.state != dayUniform {
		offsets = z.lookupOffsets(local)
	}
	return local + int64(offsets.to-offsets.from)
}
