package engine

import "time"

// computeMaxSkew returns the number of units by which one key's time may be ahead of the others' before it is treated
// as clock skew: one hour, and at least 7 units.
func computeMaxSkew(unit time.Duration) int64 { return max(int64(time.Hour/unit), 7) }

// globalWatermark tracks event time across all keys. It ignores a key that is more than maxSkew ahead of the others,
// until a second key confirms that time.
type globalWatermark struct {
	maxSkew int64
	// The last row had key and time, and the last row of any other key had otherTime.
	key, time, otherTime int64
}

func newGlobalWatermark(unit time.Duration) *globalWatermark {
	return &globalWatermark{maxSkew: computeMaxSkew(unit), key: -1, time: maxTime}
}

// observeTimes returns the latest of times that is not skewed.
func (c *globalWatermark) observeTimes(keys []int32, times []int64) int64 {
	watermark := int64(minTime)
	for i, key := range keys {
		t := times[i]
		if t < minTime || t > maxTime {
			continue
		}
		if int64(key) != c.key {
			c.key, c.otherTime = int64(key), c.time
		}
		if c.time = t; t-c.maxSkew <= c.otherTime {
			watermark = max(watermark, t)
		}
	}
	return watermark
}

func (c *globalWatermark) newCodec(signature string) stateCodec {
	return newCountersCodec(entryGlobalWatermark, signature, &c.key, &c.time, &c.otherTime)
}
