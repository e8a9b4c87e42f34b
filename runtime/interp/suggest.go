package interp

import "strings"

// FormatSuggestion returns "; did you mean x?" for the candidate nearest to a misspelled name, or "".
func FormatSuggestion(name string, candidates []string) string {
	nearest, bestDistance := "", 1+min(2, len(name)/3)
	for _, candidate := range candidates {
		candidate = trimQualifier(candidate)
		if lengthDiff := len(candidate) - len(name); lengthDiff > 2 || lengthDiff < -2 || candidate == name {
			continue
		}
		if d := editDistance(strings.ToLower(name), strings.ToLower(candidate)); d < bestDistance {
			nearest, bestDistance = candidate, d
		}
	}
	if nearest == "" {
		return ""
	}
	return "; did you mean " + nearest + "?"
}

// editDistance counts insertions, deletions, substitutions and adjacent transpositions.
func editDistance(a, b string) int {
	twoRowsBack, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range current {
		current[j] = j
	}
	for i := range len(a) {
		twoRowsBack, previous, current = previous, current, twoRowsBack
		current[0] = i + 1
		for j := range len(b) {
			substitutionCost := previous[j]
			if a[i] != b[j] {
				substitutionCost++
			}
			current[j+1] = min(substitutionCost, previous[j+1]+1, current[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[j+1] = min(current[j+1], twoRowsBack[j-1]+1)
			}
		}
	}
	return current[len(b)]
}
