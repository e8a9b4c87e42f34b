package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/table"
)

// TableOptions holds a script's options for a stream table, apart from its name and columns.
type TableOptions struct {
	Key  []string `json:"Key,omitempty"`
	Time []string `json:"Time,omitempty"`
	// Changelog keeps every row, but queries return only the last one of each Key.
	Changelog   bool          `json:"Changelog,omitempty"`
	Retention   time.Duration `json:"Retention,omitempty"`
	SyncAppends bool          `json:"SyncAppends,omitempty"`
	// Replicated replicates the table to every worker of a cluster.
	Replicated bool `json:"Replicated,omitempty"`
}

func (o *TableOptions) isChangelog() bool { return o != nil && o.Changelog }

// changelogPrefix is stored: it starts the Meta of a changelog table, and the key columns follow.
const changelogPrefix = "changelog:"

// Spec returns the description of a table with these options.
func (o *TableOptions) Spec(name string, schema value.Schema) (table.Spec, error) {
	spec := table.Spec{Name: name, Schema: schema, Key: o.Key, Time: o.Time, Retention: o.Retention, SyncAppends: o.SyncAppends}
	if o.Changelog {
		spec.Key, spec.Meta = nil, []byte(changelogPrefix+strings.Join(o.Key, "\x00"))
	}
	_, err := schema.Indexes(slices.Concat(o.Key, o.Time)...)
	return spec, err
}

// ChangelogKey returns the key columns of a changelog table, and nil for any other.
func ChangelogKey(t *table.Table) []string {
	if key, ok := strings.CutPrefix(string(t.Spec().Meta), changelogPrefix); ok {
		return strings.Split(key, "\x00")
	}
	return nil
}

// CheckKey fails if the options specify a key other than the table's.
func (o *TableOptions) CheckKey(t *table.Table) error {
	spec := t.Spec()
	key := spec.Key
	if o.Changelog {
		key = ChangelogKey(t)
	}
	if len(o.Key) > 0 && (!slices.EqualFunc(o.Key, key, strings.EqualFold) || !slices.EqualFunc(o.Time, spec.Time, strings.EqualFold)) {
		return fmt.Errorf("table %s exists with another kind of key than (%s)", t.Name(), strings.Join(o.Key, ", "))
	}
	return nil
}

// checkTable fails unless a node can use an existing table. current is the
// version that the graph runs, or nil.
func checkTable(n *Node, t *table.Table, current *Version) error {
	if err := t.Err(); err != nil {
		return err
	}
	if n.Table != nil {
		if err := n.Table.CheckKey(t); err != nil {
			return err
		}
	}
	actual, declared := t.Schema(), n.Output
	isCompatible := n.Op == OpTable || len(declared.Types) <= len(actual.Types)
	if n.Op == OpTable && n.Typed() && len(declared.Types) < len(actual.Types) {
		// Only a graph that already wrote the table before it grew may leave the last columns null.
		isCompatible = current != nil && current.FindWriter(n.Name) != nil && len(current.FindWriter(n.Name).Output.Types) <= len(declared.Types)
	}
	for i := range min(len(declared.Types), len(actual.Types)) {
		isCompatible = isCompatible && strings.EqualFold(declared.Names[i], actual.Names[i]) &&
			(slices.Contains(t.Spec().TypeHistory(i), declared.Types[i]) || n.Op == OpTable && canWrite(declared.Types[i], actual.Types[i]))
	}
	switch {
	case isCompatible:
		return nil
	case n.Op == OpSource:
		return fmt.Errorf("table %s has the columns %s, not %s", n.Name, actual, declared)
	default:
		return fmt.Errorf("table %s has the columns %s, but the graph would write %s; a sink can only gain columns at its end or widen their types", n.Name, actual, declared)
	}
}

// canWrite reports whether a table's column accepts values of type t, possibly after widening.
func canWrite(t, column value.Type) bool {
	common, ok := value.CommonType(t, column)
	return ok && common == pickWiderType(column, t) || t.IsText() && column.IsText()
}

// CheckTables fails unless each table of v exists with a compatible schema, or can be created.
func (env *Env) CheckTables(v, current *Version) error {
	nodes := v.NodesWithRejects()
	for i := range nodes {
		n := &nodes[i]
		if !n.IsTable() || n.readsOwnOutput() {
			continue
		}
		var err error
		switch t := env.Tables.Get(n.Name); {
		case t != nil:
			err = checkTable(n, t, current)
		case n.Table == nil:
			err = fmt.Errorf("there is no stream table %s", n.Name)
		case n.Typed():
			_, err = n.Table.Spec(n.Name, n.Output)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CreateTables creates the missing tables of v whose types are known, all or none.
func (env *Env) CreateTables(v *Version) error {
	var created []*table.Table
	nodes := v.NodesWithRejects()
	for i := range nodes {
		n := &nodes[i]
		if n.Table == nil || !n.Typed() {
			continue
		}
		t := env.Tables.Get(n.Name)
		var err error
		if t != nil {
			err = checkTable(n, t, v)
		} else if t, err = env.createTable(n, n.Output); err == nil {
			created = append(created, t)
		}
		if err != nil {
			for _, t := range created {
				err = errors.Join(err, env.Tables.Drop(t))
			}
			return err
		}
	}
	return nil
}

// EnsureTable creates a table, or returns the one of that name if it starts with these columns.
func (env *Env) EnsureTable(name string, schema value.Schema, o TableOptions) (*table.Table, error) {
	n := &Node{Op: OpSource, Name: name, Output: schema, Table: &o}
	t := env.Tables.Get(name)
	if t == nil {
		return env.createTable(n, schema)
	}
	if err := checkTable(n, t, nil); err != nil {
		return nil, err
	}
	return t, extendTable(n, t)
}

func (env *Env) createTable(n *Node, schema value.Schema) (*table.Table, error) {
	spec, err := n.Table.Spec(n.Name, schema)
	if err != nil {
		return nil, err
	}
	return env.Tables.Create(spec)
}

// extendTable applies to t the columns that n adds or widens, and the options that n specifies.
func extendTable(n *Node, t *table.Table) error {
	spec, o := t.Spec(), n.Table
	columnCount := len(spec.Schema.Types)
	needsSchemaChange := len(n.Output.Types) > columnCount || !slices.Equal(widenTypes(spec.Schema.Types, n.Output.Types), spec.Schema.Types)
	if !needsSchemaChange && (o.Retention == 0 || o.Retention == spec.Retention) && (!o.SyncAppends || spec.SyncAppends) {
		return nil
	}
	return t.Alter(func(s *table.Spec) {
		s.Schema.Types = widenTypes(s.Schema.Types, n.Output.Types)
		if columnCount = len(s.Schema.Types); len(n.Output.Types) > columnCount {
			s.Schema = value.Schema{
				Names: slices.Concat(s.Schema.Names, n.Output.Names[columnCount:]),
				Types: slices.Concat(s.Schema.Types, n.Output.Types[columnCount:]),
			}
		}
		if s.SyncAppends = s.SyncAppends || o.SyncAppends; o.Retention > 0 {
			s.Retention = o.Retention
		}
	})
}
