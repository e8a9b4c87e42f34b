package engine

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// buildJoinedSchema returns the left columns followed by the right columns. A name on both sides refers to the left column.
func buildJoinedSchema(inputs []value.Schema) value.Schema {
	names := slices.Clone(inputs[right].Names)
	for i, name := range names {
		if inputs[left].Index(name) >= 0 {
			names[i] = rightColumnPrefix + name
		}
	}
	return concatSchemas(inputs[left], value.Schema{Names: names, Types: inputs[right].Types})
}

// splitQualifiedName returns both parts of table.column.
func splitQualifiedName(e lang.Expr) (table *lang.Ident, column string, ok bool) {
	if member, isMember := e.(*lang.Member); isMember {
		table, ok = member.X.(*lang.Ident)
		return table, member.Name, ok
	}
	return nil, "", false
}

// QualifyColumns returns the spec of a join in which each table.column of the metrics names its side, and no longer refers to
// that table. findPort returns the port of the table with a name, or -1; x is the variable of that name, or Unset.
func (s Spec) QualifyColumns(th *interp.Thread, findPort func(name string, x value.Value) int) Spec {
	if s.Arg("metrics").IsVoid() {
		return s
	}
	return s.withArg("metrics", mapNested(s.Arg("metrics"), nil, func(x value.Value) value.Value {
		code, ok := value.As[*interp.Code](x)
		if !ok {
			return x
		}
		e := lang.Rewrite(code.Expr, func(e lang.Expr) lang.Expr {
			if table, name, ok := splitQualifiedName(e); ok {
				variable, found := th.Resolve(table.Name, th.ScopeOf(code))
				if !found {
					variable = value.Unset()
				}
				if port := findPort(table.Name, variable); port >= 0 {
					return &lang.Member{Pos: e.Position(), X: &lang.Ident{Pos: table.Pos, Name: [...]string{leftQualifier, rightQualifier}[port]}, Name: name}
				}
			}
			return nil
		})
		return (&interp.Code{Expr: e, Scope: code.Scope}).Value()
	}))
}

// FindSidePort returns the port that a reserved name such as left or rightTable denotes, or -1.
func FindSidePort(name string) int {
	name = strings.ToLower(name)
	for _, suffix := range []string{"side", "table", "stream"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return slices.Index([]string{getSideName(left), getSideName(right)}, name)
}

// readMetrics returns the metrics, with each table.column rewritten to a column of the joined schema.
func (j *join) readMetrics(b *builder) []metric.Item {
	const name = "metrics"
	items := b.readItems(name)
	for i, item := range items {
		items[i].Expr = lang.Rewrite(item.Expr, func(e lang.Expr) lang.Expr {
			table, columnName, ok := splitQualifiedName(e)
			if !ok || j.input.Index(table.Name) >= 0 {
				return nil
			}
			indexes := [2]int{b.inputs[left].Index(columnName), b.inputs[right].Index(columnName)}
			port := FindSidePort(table.Name)
			if port < 0 {
				if x, found := b.th.Resolve(table.Name, item.Scope); found && !interp.IsTable(x) || max(indexes[left], indexes[right]) < 0 {
					return nil
				}
				b.require(min(indexes[left], indexes[right]) < 0, name, "%s is neither input of the join; write left.%s or right.%[2]s", table.Name, columnName)
				port = slices.Index(indexes[:], max(indexes[left], indexes[right]))
			}
			b.require(indexes[port] >= 0, name, "on the %s, %v", getSideName(port), value.NoColumn(b.inputs[port].Names, columnName))
			return &lang.Ident{Pos: e.Position(), Name: j.input.Names[port*len(b.inputs[left].Names)+indexes[port]]}
		})
	}
	return items
}
