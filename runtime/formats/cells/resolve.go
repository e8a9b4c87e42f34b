package cells

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// ResolveTypes resolves each column's ambiguous format from the conventions of the other columns. If needsReparse is true,
// the columns have been emptied and all cells must be parsed again; each pass eliminates a candidate, so this
// terminates.
func ResolveTypes(columns []*Column) (needsReparse bool, err error) {
	var observed [conventionCount]bool
	for _, c := range columns {
		c.resolveTextEvidence()
		observed[c.getRequiredConvention()] = true
	}
	for _, c := range columns {
		err = cmp.Or(err, c.resolveAmbiguity(observed))
	}
	// Another pass may resolve an ambiguity.
	if !slices.ContainsFunc(columns, (*Column).isOutdated) {
		return false, err
	}
	for _, c := range columns {
		c.Rewind()
	}
	return true, nil
}

func (c *Column) isOutdated() bool {
	return c.isStale || c.out != nil && c.outCandidate != c.currentCandidate()
}

// Rewind empties the column for another pass, and keeps its remaining candidates.
func (c *Column) Rewind() {
	c.out, c.isStale, c.nullTokenCount = nil, false, 0
	c.warnings = [warningKindCount]*Error{textFallbackWarning: c.warnings[textFallbackWarning]}
	c.isStarted.Store(false)
}

// resolveTextEvidence treats NA as text and nan as a DOUBLE in a column without any number or time, and 73456E208 as a code in
// one without any fraction.
func (c *Column) resolveTextEvidence() {
	hasOnlyNullTokens := !c.hasValues && c.nullTokenCount > 0
	switch {
	case !c.isInferred():
	case hasOnlyNullTokens && c.hasNames, c.hasCodes && !c.hasFractions:
		c.eliminateWhere(func(r candidateFormat) bool { return r.kind != textKind })
	case hasOnlyNullTokens:
		c.eliminateWhere(func(r candidateFormat) bool { return r.kind != textKind && r.typ != value.Double })
	}
}

func (c *Column) eliminateWhere(isInvalid func(candidateFormat) bool) {
	for i, r := range c.candidates {
		if isInvalid(r) {
			c.eliminateUnlessLast(i)
		}
	}
}

// getRequiredConvention returns the convention that this column's cells require, or neutral.
func (c *Column) getRequiredConvention() convention {
	r := c.candidates[c.currentCandidate()]
	if c.isOutdated() && r.convention != decimalComma && r.convention != monthFirst || r.conflictIndex != 0 && c.isRemaining(r.conflictIndex) || r.kind == plainKind && !c.hasFractions {
		return neutral
	}
	return r.convention
}

func (c *Column) resolveAmbiguity(observed [conventionCount]bool) error {
	r, ambiguity := c.candidates[c.currentCandidate()], c.warnings[ambiguityWarning]
	if c.isOutdated() || ambiguity == nil || r.conflictIndex == 0 || !c.isRemaining(r.conflictIndex) {
		return nil
	}
	switch isOwnObserved, isOppositeObserved := observed[r.convention], observed[r.convention.opposite()]; {
	case isOppositeObserved && !isOwnObserved:
		c.eliminateWhere(func(candidate candidateFormat) bool { return candidate.convention == r.convention })
	case isOwnObserved && !isOppositeObserved, r.kind == plainKind && c.style.PreferPoint:
		c.eliminate(r.conflictIndex)
	case r.convention == dayFirst:
		return c.NewError(ambiguity.Line, ambiguity.Message+`, and no other date shows the order; pass dateOrder="DMY" or dateOrder="MDY"`)
	default:
		return c.NewError(ambiguity.Line, ambiguity.Message+`, and no other number shows the decimal separator; pass decimal="." or decimal=","`)
	}
	return nil
}

// CollectWarnings returns the warnings of the columns.
func CollectWarnings(columns []*Column) (warnings []*Error) {
	for _, c := range columns {
		if e := c.warnings[nullTokenWarning]; e != nil && c.isInferred() {
			message := e.Message + " is read as NULL"
			if c.nullTokenCount > 1 {
				message += fmt.Sprintf(", and so are %d more such cells", c.nullTokenCount-1)
			}
			warnings = append(warnings, c.NewError(e.Line, message))
		}
		for _, kind := range []int{textFallbackWarning, shortYearWarning} {
			if c.warnings[kind] != nil {
				warnings = append(warnings, c.warnings[kind])
			}
		}
	}
	return warnings
}

// TakeTable removes the accumulated rows from the columns and returns them.
func TakeTable(columns []*Column) *value.Table {
	names, vectors := make([]string, len(columns)), make([]*value.Vector, len(columns))
	for i, c := range columns {
		names[i], vectors[i] = c.field.Name, c.Take()
	}
	return value.TableOf(names, vectors)
}
