package stream

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// Schema is the middle part of a full name, which gives the kind of object.
type Schema string

// The schemas that every catalog has. They are stored, in full names.
const (
	GraphSchema  Schema = "orca_graph"
	TableSchema  Schema = "orca_table"
	EngineSchema Schema = "orca_engine"
)

// DefaultCatalog qualifies the names of a session that has no current catalog. It always exists, and is stored in full names.
const DefaultCatalog = "default"

// FullName qualifies name or schema.name as catalog.schema.name. catalog is the current catalog, or "".
func (s Schema) FullName(catalog, name string) (string, error) {
	parts := strings.Split(name, ".")
	n := len(parts)
	if n > 3 || n > 1 && parts[n-2] != string(s) {
		return "", fmt.Errorf("%q must be a plain name, or look like catalog.%s.name", name, s)
	}
	if err := checkName(parts[n-1]); err != nil {
		return "", err
	}
	if n == 3 {
		catalog = parts[0]
	}
	return cmp.Or(catalog, DefaultCatalog) + "." + string(s) + "." + parts[n-1], nil
}

const maxNameBytes = 255

func checkName(name string) error {
	isAllowed := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, func(r rune) bool { return !isAllowed(r) }) {
		return fmt.Errorf("a name must have 1 to %d letters, digits, _ or -, got %q", maxNameBytes, name)
	}
	return nil
}

// isInCatalog reports whether a full name belongs to a catalog.
func isInCatalog(name, catalog string) bool { return strings.HasPrefix(name, catalog+".") }
