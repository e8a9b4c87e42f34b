package jsonrows

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

// member is a name that objects use, and the column that it matches.
type member struct {
	name    string
	raw     string  // the name as first written, with its quotes
	column  *column // nil if the member is skipped
	isExact bool
	next    *member // the member that last followed this one
}

func (c *chunk) findMember(token stdjson.Token) (*member, error) {
	m := c.previous.next
	if m == nil || m.raw != token.Raw {
		name, err := getText(token)
		if err != nil {
			return nil, &cells.Error{Message: err.Error()}
		}
		if m = c.members[name]; m == nil {
			m = &member{name: strings.Clone(name), raw: token.Raw}
			m.column, m.isExact = c.matchColumn(m.name)
			c.members[name] = m
		}
		if m.column == nil && c.options.OnlyFields {
			return nil, &cells.Error{Message: "the table has no column " + cells.Quote(name)}
		}
		c.previous.next = m
	}
	c.previous = m
	return m, nil
}

// matchColumn returns the column for a name that is new to the chunk, or nil. Without a schema it adds one.
func (c *chunk) matchColumn(name string) (match *column, isExact bool) {
	fields := c.options.Fields
	if fields == nil {
		if match = c.foldedColumns[strings.ToLower(name)]; match == nil {
			match = newColumn(cells.Field{Name: name}, c.options)
			c.columns = append(c.columns, match)
		}
		if c.options.isTableFunction && !c.options.isCaseSensitive {
			c.foldedColumns[strings.ToLower(name)] = match
		}
		return match, true
	}
	index := slices.IndexFunc(fields, func(f cells.Field) bool { return f.Name == name })
	switch {
	case index >= 0:
		return c.columns[index], true
	case c.options.isCaseSensitive:
	case c.options.isTableFunction:
		index = slices.IndexFunc(fields, func(f cells.Field) bool { return strings.EqualFold(f.Name, name) })
	default:
		index = findInexactField(fields, name)
	}
	if index < 0 {
		return nil, false
	}
	return c.columns[index], false
}

// findInexactField returns the index of the field for a name that none has exactly, or -1.
// The members t and T load without a schema as t and T_1, so under a schema T_1 matches T.
func findInexactField(fields []cells.Field, name string) int {
	index := cells.FieldIndex(fields, name)
	if index < 0 {
		return index
	}
	base := cells.ColumnNames([]string{name})[0]
	for suffix := 1; ; suffix++ {
		numbered := base + "_" + strconv.Itoa(suffix)
		numberedIndex := slices.IndexFunc(fields, func(f cells.Field) bool { return strings.EqualFold(f.Name, numbered) })
		if numberedIndex < 0 || fields[index].Name == base {
			return index
		} else if fields[numberedIndex].Name == numbered {
			return numberedIndex
		}
	}
}
