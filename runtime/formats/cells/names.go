package cells

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// ColumnNames converts a file's headings to distinct identifiers: characters other than letters and digits become _,
// and a name that does not start with a letter gets the prefix c.
func ColumnNames(headings []string) []string {
	names, taken := make([]string, len(headings)), map[string]int{}
	for i, heading := range headings {
		name := strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) {
				return r
			}
			return '_'
		}, norm.NFC.String(strings.TrimSpace(heading)))
		if name == "" {
			name = fmt.Sprint("col", i)
		} else if strings.IndexFunc(name, unicode.IsLetter) != 0 {
			name = "c" + name
		}
		for base := name; taken[strings.ToLower(name)] > 0; taken[strings.ToLower(base)]++ {
			name = fmt.Sprint(base, "_", taken[strings.ToLower(base)])
		}
		names[i], taken[strings.ToLower(name)] = name, 1
	}
	return names
}

// FieldIndex returns the index of the field that matches heading, ignoring case, or -1.
func FieldIndex(fields []Field, heading string) int {
	if at := slices.IndexFunc(fields, func(f Field) bool { return f.Name == heading }); at >= 0 {
		return at
	}
	name := ColumnNames([]string{heading})[0]
	return slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, heading) || strings.EqualFold(f.Name, name) })
}
