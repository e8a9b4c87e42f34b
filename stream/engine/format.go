package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/stream/state"
)

// Every string in this file is stored in snapshots or definitions, and must never change.

// The names of auxiliary state entries.
const (
	entryChanges         = "changes made while running"
	entryRowCounts       = "row counts"
	entryKeys            = "keys"
	entryLateRows        = "late rows"
	entrySkippedRows     = "skipped rows"
	entryKeyTimes        = "clocks"
	entryGlobalWatermark = "common clock"
	entryTrigger         = "trigger"
	entrySweeps          = "sweeps"
	entryNewestTimes     = "latest times"
	entryJoinPurgeTime   = "last purge"
	entryKeysWithOutput  = "keys with output"
	entryFilterPurgeTime = "time of the last purge"
	entryOpenWindows     = "open windows"
	entryOutputColumns   = "output columns"
	entryWidenedTypes    = "widened output types"
	entryDynamicTypes    = "output types"
	entryLinkedVariables = "linked variables"
	entryZoneOffset      = "UTC offset"
	entryZoneCheckTime   = "UTC offset check"
)

// The prefixes of the other entry names.
const (
	prefixMetric      = "metric "
	prefixVariable    = "variable "
	prefixLatestRows  = "latest rows"
	prefixPendingRows = "rows of the next time"
	prefixCell        = "value of "
	prefixLastValue   = "last value of "
	prefixLeftRows    = "left rows"
	prefixRightRows   = "right rows"
)

// The suffixes of entry names, which describe the keys and the window.
const (
	suffixKeys         = " by "
	suffixJoinWindow   = " for the window %d:%d"
	suffixNearestRows  = " for the nearest %d"
	suffixDefaultRules = " of the default rules"
	suffixRuleSet      = " of the rules for "
	suffixSessionGap   = " over sessions with gap "
	suffixBuckets      = " over its time buckets"
	suffixTimeWindow   = " over a window of %d with step %d"
	suffixThreshold    = " over each %d of %s"
)

// The fixed text in signatures.
const (
	signatureAnomalyRows = "of rows"
	signatureGrid        = "grid "
	signatureBuckets     = "buckets "
	signatureSessions    = "sessions "
	signatureClosed      = " closed "
	signatureSubWindow   = " sub "
	signatureTable       = "TABLE "
	signatureDictionary  = "DICTIONARY "
	signatureOrdinal     = " #"
	signatureUnchanged   = " unchanged %x"
	signatureFirstHalf   = "1"
	signatureSecondHalf  = "2"
)

// The names in stored metric text: the qualifiers of a join's columns, and the prefix of a right column whose name is on both sides.
const (
	leftQualifier     = "leftSide"
	rightQualifier    = "rightSide"
	rightColumnPrefix = "right_"
)

// captureMetricConstant is the entry name of a capture that is a constant in a metric. Package interp names the others.
const captureMetricConstant = "constant of a metric"

var (
	auxiliaryNames = []string{
		state.HeapEntryName, entryChanges, entryRowCounts, entryKeys, entryLateRows,
		entrySkippedRows, entryKeyTimes, entryGlobalWatermark, entryTrigger, entrySweeps, entryNewestTimes,
		entryJoinPurgeTime, entryKeysWithOutput, entryFilterPurgeTime, entryOpenWindows, entryOutputColumns,
		entryWidenedTypes, entryDynamicTypes, entryLinkedVariables, entryZoneOffset, entryZoneCheckTime,
	}
	auxiliaryPrefixes = []string{prefixLastValue, prefixCell}
	primaryPrefixes   = []string{prefixMetric, prefixVariable, prefixLatestRows, prefixPendingRows, prefixCell, prefixLeftRows, prefixRightRows}
	// A capture is named after the user's code, so its signature identifies it: the indexes of
	// its mutable arguments, their types, an ordinal, and a digest if it is unchanged.
	captureSignature = regexp.MustCompile(`(?s)^\[[\d ]*\] [A-Z].* #\d+( unchanged [0-9a-f]+)?$`)
)

// isKnownEntry reports whether some engine of this build can save an entry of that name and role.
func isKnownEntry(e state.Entry) bool {
	prefixes := primaryPrefixes
	if e.Auxiliary {
		prefixes = auxiliaryPrefixes
	}
	return e.Auxiliary && slices.Contains(auxiliaryNames, e.Name) ||
		slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(e.Name, prefix) }) ||
		captureSignature.MatchString(e.Signature)
}
