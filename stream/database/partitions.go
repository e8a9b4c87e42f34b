package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// PartitionSelector selects partitions, either by Paths or by Values.
type PartitionSelector struct {
	// Paths holds partition paths such as /20240102/Key3, or prefixes of them.
	Paths []string
	// Values holds, for each leading level, column values that select partitions, or nil for all.
	Values []*value.Vector
}

// IsWithinPath reports whether a partition's path is parent or a descendant of it.
func IsWithinPath(path, parent string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(parent, "/")+"/")
}

func (c PartitionSelector) buildPredicate(def *Definition, levels []Level) (func(partitionKey) bool, error) {
	if slices.Contains(c.Paths, "/") {
		return nil, errors.New("the path / is not a partition; use truncate to delete all partitions")
	}
	if c.Values == nil {
		return func(k partitionKey) bool {
			path := k.path(levels)
			return slices.ContainsFunc(c.Paths, func(parent string) bool { return IsWithinPath(path, parent) })
		}, nil
	}
	if len(c.Values) > len(levels) {
		return nil, fmt.Errorf("got values for %d levels, but the database has %d", len(c.Values), len(levels))
	}
	f := pruner{keys: make([]map[string]bool, len(levels))}
	for i, values := range c.Values {
		if values == nil {
			continue
		}
		t := def.Schema.Types[def.partitionIndexes[i]]
		if t.IsTemporal() {
			t = values.Type()
		}
		if levels[i].acceptsType(t) {
			f.keys[i] = findMatchingKeys(levels[i], t, values)
		}
		if f.keys[i] == nil {
			return nil, fmt.Errorf("level %d is partitioned by %s, and cannot be selected by %s values", i, levels[i].Type, values.Type())
		}
	}
	return f.allowsKey, nil
}

// DropPartitions deletes the rows of some partitions. With deleteSchema, it also removes their values from the first
// level's scheme.
func (t *Table) DropPartitions(th *interp.Thread, selector PartitionSelector, deleteSchema bool) error {
	levels := t.db.Levels()
	if len(t.state.def.Load().partitionIndexes) == 0 {
		return fmt.Errorf("%s has no partitions", t)
	}
	selectsSublevel := slices.ContainsFunc(selector.Paths, func(path string) bool { return strings.Count(strings.TrimSuffix(path, "/"), "/") > 1 }) ||
		len(selector.Values) > 1 && slices.ContainsFunc(selector.Values[1:], func(v *value.Vector) bool { return v != nil })
	if deleteSchema && (selectsSublevel || levels[0].Kind != Value) {
		return errors.New("deleteSchema requires whole partitions of a first level that is partitioned by VALUE")
	}
	isSelected, err := selector.buildPredicate(t.state.def.Load(), levels)
	if err != nil {
		return err
	}
	err = t.runAfterWriters(th, func(tx *transaction) error {
		tx.clearPartitions(tx.stagePartitions(func(p *partition) bool { return isSelected(p.key) })...)
		return nil
	})
	if err != nil || !deleteSchema {
		return err
	}
	return t.db.updateLevel(0, Value, func(l Level) (*value.Vector, error) {
		keys, err := l.computeKeys(l.Values)
		if err != nil {
			return nil, err
		}
		kept := value.OfBools(keys.Len(), func(i int) bool { return !isSelected(partitionKey{keys.At(i)}) })
		return l.Values.Take(value.TrueRows(value.Data[int8](kept))), nil
	})
}
