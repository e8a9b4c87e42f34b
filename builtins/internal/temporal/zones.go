package temporal

import (
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database of their own

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func zoneBuiltins() []interp.Builtin {
	var cache zoneCache
	return []interp.Builtin{
		declareElementwise("convertTZ", "obj, srcTZ, destTZ", func(c *interp.Call) (value.Value, error) {
			return convertZone(c.Arg(0), cache.readZone(c, 1), cache.readZone(c, 2))
		}, types.SameResult, `Time obj converted from zone srcTZ to zone destTZ, such as "Europe/Paris".`),
		declareElementwise("gmtime", "X", func(c *interp.Call) (value.Value, error) { return convertZone(c.Arg(0), c.Now().Location(), time.UTC) },
			types.SameResult, "Local time X converted to UTC."),
		declareElementwise("localtime", "X", func(c *interp.Call) (value.Value, error) { return convertZone(c.Arg(0), time.UTC, c.Now().Location()) },
			types.SameResult, "UTC time X converted to local time."),
	}
}

// zoneCache avoids reading the zone database for each row of a row function.
type zoneCache struct {
	mu     sync.Mutex
	byName map[string]*time.Location
}

func (z *zoneCache) readZone(c *interp.Call, i int) *time.Location {
	name := c.Text(i)
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.byName[name] == nil {
		zone, err := time.LoadLocation(name)
		if err != nil || name == "" {
			c.Abort(c.BadArg(i, `a time zone such as "Europe/Paris"`))
		}
		if z.byName == nil {
			z.byName = map[string]*time.Location{}
		}
		z.byName[name] = zone
	}
	return z.byName[name]
}

func convertZone(x value.Value, from, to *time.Location) (value.Value, error) {
	return kernel.Map(x, func(v *value.Vector) (*value.Vector, error) {
		t := v.Type()
		if !t.HasDate() || !t.HasClock() {
			return nil, fmt.Errorf("expected a date with a time of day, got %s", t)
		}
		converter := newZoneConverter(from, to, v.Len())
		return mapCounts(v, t, func(count int64) int64 {
			days, nanos := value.SplitTime(t, count)
			days, sinceMidnight := value.SplitTime(value.DateTime, converter.convert(days*secondsPerDay+nanos/1e9))
			return value.JoinTime(t, days, sinceMidnight+nanos%1e9)
		}), nil
	})
}
