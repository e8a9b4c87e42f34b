package graph

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// Settings is a validated configuration dictionary. Its keys are stored. A flag is 0 or 1.
type Settings map[string]float64

// The values of subscription.sourceOffset that are not row numbers.
const (
	offsetLatest = -1
	offsetResume = -2
	offsetReplay = -3
)

const (
	keyBatchSize = "subscription.batchSize"
	keyThrottle  = "subscription.throttle"
	keyOffset    = "subscription.sourceOffset"

	keyEnable      = "enable"
	keyInterval    = "interval"
	keyTimeout     = "timeout"
	keyMinInterval = "minIntervalBetweenCkpt"
	keyFailures    = "consecutiveFailures"
	keyRetained    = "maxRetainedCheckpoints"

	keyMode, exactlyOnceMode = "checkpointMod", "exactly_once"

	hourMillis = 3_600_000
	yearMillis = 366 * 24 * hourMillis
)

type settingType int

const (
	integerSetting settingType = iota
	numberSetting
	boolSetting
)

type settingRule struct {
	key                            string
	typ                            settingType
	defaultValue, minimum, maximum float64
}

var configRules = []settingRule{
	{keyBatchSize, integerSetting, 0, 0, math.MaxInt32},
	{keyThrottle, numberSetting, 1, 0, yearMillis / 1000},
	{"subscription.timeTrigger", boolSetting, 0, 0, 1},
	{keyOffset, integerSetting, offsetResume, offsetReplay, 1 << 53},
	{"privateTable.cacheSize", integerSetting, 1000, 0, math.MaxInt32},
}

var checkpointRules = []settingRule{
	{keyEnable, boolSetting, 1, 0, 1},
	{keyInterval, integerSetting, 10_000, 100, yearMillis},
	{keyTimeout, integerSetting, 600_000, 1000, hourMillis},
	{"alignedTimeout", integerSetting, 600_000, 100, hourMillis},
	{keyMinInterval, integerSetting, 0, 0, yearMillis},
	{keyFailures, integerSetting, 3, 0, 102_400},
	{"maxConcurrentCheckpoints", integerSetting, 1, 1, 102_400},
	{keyRetained, integerSetting, 3, 1, 1024},
}

// ParseConfig checks the dictionary of setConfigMap.
func ParseConfig(d *value.Dict) (Settings, error) { return parseSettings(d, configRules) }

// ParseLocalConfig checks the dictionary of setLocalConfigOnce.
func ParseLocalConfig(d *value.Dict) (Settings, error) {
	return parseSettings(d, configRules[:len(configRules)-1])
}

// ParseCheckpointing checks a checkpointConfig dictionary.
func ParseCheckpointing(d *value.Dict) (Settings, error) {
	// The result of CheckpointDict is valid input.
	if mode, ok := d.Lookup(value.NewString(keyMode)); ok && mode.Text() == exactlyOnceMode {
		d = d.Copy()
		d.Delete(value.NewString(keyMode))
	}
	return parseSettings(d, checkpointRules)
}

func parseSettings(d *value.Dict, rules []settingRule) (Settings, error) {
	settings := Settings{}
	keys, values := d.Entries()
	for i := range keys.Len() {
		key := value.ScalarText(keys.At(i))
		index := slices.IndexFunc(rules, func(r settingRule) bool { return r.key == key })
		if index < 0 {
			valid := make([]string, len(rules))
			for j, r := range rules {
				valid[j] = r.key
			}
			return nil, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(valid, ", "))
		}
		x := values.At(i)
		if !rules[index].isValid(x) {
			return nil, fmt.Errorf("%s must be %s, got %s", key, rules[index].describeRange(), x)
		}
		settings[key] = x.Double()
	}
	return settings, nil
}

func (r settingRule) isValid(x value.Value) bool {
	n := x.Double()
	return x.IsScalar() && x.Type().IsNumeric() && n >= r.minimum && n <= r.maximum &&
		(r.typ == numberSetting || n == math.Trunc(n))
}

func (r settingRule) describeRange() string {
	switch {
	case r.key == keyOffset:
		return "-1 (new rows), -2 (resume), -3 (replay) or a row number"
	case r.typ == boolSetting:
		return "true or false"
	case r.typ == numberSetting:
		return fmt.Sprintf("a number from %.0f to %.0f", r.minimum, r.maximum)
	default:
		return fmt.Sprintf("an integer from %.0f to %.0f", r.minimum, r.maximum)
	}
}

func defaultSettings(rules []settingRule) Settings {
	settings := make(Settings, len(rules))
	for _, r := range rules {
		settings[r.key] = r.defaultValue
	}
	return settings
}

// With returns s with overrides applied.
func (s Settings) With(overrides Settings) Settings {
	merged := make(Settings, len(s)+len(overrides))
	maps.Copy(merged, s)
	maps.Copy(merged, overrides)
	return merged
}

// CheckpointDict returns checkpoint settings as a script sees them.
func (s Settings) CheckpointDict() *value.Dict {
	d := value.NewDict(value.String, value.Any)
	d.Ordered = true
	for _, r := range checkpointRules {
		if r.typ == boolSetting {
			d.Put(r.key, value.NewBool(s[r.key] != 0))
		} else {
			d.Put(r.key, value.NewLong(int64(s[r.key])))
		}
	}
	d.Put(keyMode, value.NewString(exactlyOnceMode))
	return d
}

func (s Settings) getDuration(key string, unit time.Duration) time.Duration {
	return time.Duration(s[key] * float64(unit))
}
