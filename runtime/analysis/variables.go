package analysis

import (
	"maps"
	"slices"

	"github.com/dosh-db/dosh/runtime/types"
)

// variables holds the type of each variable that may be set. It is nil where the code is unreachable.
type variables map[string]types.Type

func joinVariables(a, b variables) variables {
	if a == nil {
		return maps.Clone(b)
	}
	joined := maps.Clone(a)
	for name, t := range b {
		if old, isSet := joined[name]; isSet {
			t = types.Join(old, t)
		}
		joined[name] = t
	}
	return joined
}

// variableState holds the types of a function's variables at the point that is being analyzed.
type variableState struct {
	variables variables
	// references lists the pairs of variables that may hold the same dictionary or table.
	references [][2]string
}

func (v *variableState) setVariable(name string, t types.Type) {
	if v.variables != nil {
		v.variables[name] = limitDepth(t, maxNesting)
	}
}

// joinBranch joins the variables of another branch. If byRow is set, the branch depends on the rows, and so does every
// variable that differs.
func (v *variableState) joinBranch(other variables, byRow bool) {
	current := v.variables
	v.variables = joinVariables(current, other)
	for name, t := range other {
		if old, isSet := current[name]; isSet && !types.Identical(old, t) {
			if t = joinPaths(old, t); byRow && !t.DependsOnRows() {
				t = withRows(t, types.WithinRow)
			}
			v.variables[name] = t
		}
	}
}

// widenReferences joins the new type of a mutated dictionary into every container that may hold it.
func (v *variableState) widenReferences(before, after types.Type) {
	var widenPart func(types.Type) types.Type
	widenPart = func(part types.Type) types.Type {
		if part.Form == types.Dict && part.Key() == before.Key() && part.Elem() == before.Elem() && slices.Equal(part.Names, before.Names) {
			return types.Join(part, after)
		}
		return part.MapItems(widenPart)
	}
	for name, t := range v.variables {
		v.setVariable(name, t.MapItems(widenPart))
	}
}

// iterateUntilStable repeats an iteration until the types at its start cover those at its end.
func (v *variableState) iterateUntilStable(iteration func()) {
	start := v.variables
	for count, stable := 0, start == nil; !stable; count++ {
		v.variables, stable = maps.Clone(start), true
		iteration()
		for name, t := range v.variables {
			before, isSet := start[name]
			if !isSet {
				before = types.Absent
			}
			start[name] = widenType(before, t, count)
			stable = stable && types.Identical(before, start[name])
		}
	}
	v.variables = start
}
