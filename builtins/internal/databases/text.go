package databases

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/files"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/database"
)

func (b binding) textBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "loadTextEx", Traits: writeTraits, Fn: b.loadTextEx,
			Params: "dbHandle, tableName, [partitionColumns], filename, [delimiter], [schema], [skipRows=0], [transform], [sortColumns], " +
				"[atomic=false], [arrayDelimiter], [containHeader], [arrayMarker], [chunkSize], " + files.FormatParams,
			Doc:     "Atomically appends a text file of any size to a stored table, which it creates if necessary.",
			Returns: types.DynamicResult},
	}
}

var errStopped = errors.New("the consumer stopped iterating")

// readBatches yields the transformed rows of the file of loadTextEx. An error ends the sequence.
func readBatches(c *interp.Call) iter.Seq2[*value.Table, error] {
	return func(yield func(*value.Table, error) bool) {
		args := files.TextArgs{Filename: 3, Delimiter: 4, Schema: 5, SkipRows: 6, ArrayDelimiter: 10, ContainHeader: 11, ArrayMarker: 12, Decimal: 14}
		err := files.ForEachTextBatch(c, args, func(rows *value.Table) (err error) {
			if c.Has(7) {
				if rows, err = applyTransform(c.Thread, c.Func(7), rows); err != nil {
					return err
				}
			}
			if !yield(rows, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (b binding) loadTextEx(c *interp.Call) (value.Value, error) {
	db, name := database.InMemory(nil), c.TextOr(1, "")
	if !c.Arg(0).IsNull() {
		db = b.requireDatabase(c, 0)
	}
	var def database.Definition
	c.Abort(errors.Join(setOption(&def, "partitionColumns", c.Arg(2)), setOption(&def, "sortColumns", c.Arg(8))))
	if db.HasTable(name) && (name != "" || db.Name() != "") {
		t, err := db.Table(name)
		c.Abort(err)
		if def.PartitionBy != nil && !slices.EqualFunc(def.PartitionBy, t.PartitionBy(), strings.EqualFold) {
			return value.Null(), fmt.Errorf("%s is partitioned by (%s), not (%s)", t, strings.Join(t.PartitionBy(), ", "), strings.Join(def.PartitionBy, ", "))
		}
		return value.NewObject(t), t.Load(c.Thread, readBatches(c))
	}
	if db.Name() == "" && len(db.Levels()) == 0 {
		def.PartitionBy = nil
	}
	t, err := db.LoadNew(c.Thread, name, def, readBatches(c))
	c.Abort(err)
	return value.NewObject(t), nil
}
