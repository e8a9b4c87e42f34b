package database

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Kind is a partitioning method. Scripts use the same numbers.
type Kind int

// The partitioning methods. The numbers are stored in database records. A Level is never Seq or Compo.
const (
	Seq Kind = iota
	Value
	Range
	List
	Compo
	Hash
)

func (k Kind) String() string {
	return [...]string{"SEQ", "VALUE", "RANGE", "LIST", "COMPO", "HASH"}[k]
}

// Level describes how one column partitions a table. It is immutable.
type Level struct {
	Kind Kind
	// Type is the scheme's type, which may be coarser than the column's.
	Type value.Type
	// Values holds the declared values, the bounds of the ranges, or the members of all the lists.
	Values *value.Vector
	// listIndexes holds, for each of Values, the index of its list.
	listIndexes []int32
	bucketCount int
}

// NewHashLevel returns a HASH scheme.
func NewHashLevel(t value.Type, buckets int64) (Level, error) {
	if buckets < 1 || buckets > value.MaxLen {
		return Level{}, fmt.Errorf("a HASH scheme needs a positive number of partitions, got %d", buckets)
	}
	l := Level{Kind: Hash, Type: t, Values: value.NewVector(value.Int, 0), bucketCount: int(buckets)}
	if t == value.UUID || t == value.IPAddr || t == value.Int128 {
		return l, nil
	}
	return l, checkSchemeType(t)
}

// NewLevel returns a VALUE, RANGE or LIST scheme.
func NewLevel(kind Kind, scheme *value.Vector) (Level, error) {
	l := Level{Kind: kind, Values: scheme.Copy()}
	if kind == List {
		var members []value.Value
		for i, list := range scheme.Values() {
			members = append(members, value.AsVector(list).Values()...)
			l.listIndexes = append(l.listIndexes, slices.Repeat([]int32{int32(i)}, len(members)-len(l.listIndexes))...)
		}
		l.Values = value.Pack(members)
	}
	if l.Type = l.Values.Type(); l.Values.Len() == 0 {
		return l, errors.New("the partition scheme is empty")
	} else if err := checkSchemeType(l.Type); err != nil {
		return l, err
	}
	distinct, _ := value.Group(l.Values)
	switch hasDuplicates := distinct.Len() < l.Values.Len(); {
	case kind == Value:
		l.Values = distinct.Keys()[0].Copy()
	case kind == List && hasDuplicates:
		return l, errors.New("a value can be in only one list of a LIST scheme")
	case kind == Range && (hasDuplicates || l.Values.Len() < 2 || !slices.IsSortedFunc(l.Values.Values(), value.Compare)):
		return l, errors.New("a RANGE scheme needs two or more bounds in ascending order")
	}
	return l, nil
}

func checkSchemeType(t value.Type) error {
	if t.IsInteger() || t.IsTemporal() || t.IsText() {
		return nil
	}
	return fmt.Errorf("a partition scheme must hold integers, times or text, not %s", t)
}

// acceptsType reports whether l can partition a column of type t.
func (l Level) acceptsType(t value.Type) bool {
	switch {
	case l.Type.IsTemporal():
		finer := l.Type == value.Month || t != value.Month && t.Tick() <= l.Type.Tick()
		return t.IsTemporal() && finer && (t.HasDate() == l.Type.HasDate() || l.Type.IsTimeOfDay() && t.HasClock())
	case l.Type.IsInteger():
		return t.IsInteger()
	case l.Type.IsText():
		return t.IsText()
	}
	return t == l.Type
}

// extends reports whether l equals declared, apart from partitions that were added later.
func (l Level) extends(declared Level) bool {
	if l.Kind != declared.Kind || l.bucketCount != declared.bucketCount || !l.acceptsType(declared.Type) || !declared.acceptsType(l.Type) {
		return false
	}
	n := declared.Values.Len()
	return l.Kind == Value || slices.Equal(l.listIndexes, declared.listIndexes) && n <= l.Values.Len() &&
		slices.EqualFunc(l.Values.Slice(0, n).Values(), declared.Values.Values(), isEqual)
}

func isEqual(a, b value.Value) bool { return value.Compare(a, b) == 0 }

// normalize converts values that l accepts to the common type in which they are compared.
func (l Level) normalize(v *value.Vector) (*value.Vector, error) {
	switch {
	case l.Type.IsTemporal():
		return value.CastVector(v, l.Type)
	case l.Type.IsInteger():
		return value.CastVector(v, value.Long)
	}
	return v, nil
}

// computeKeys returns the partition key of each element: the value for VALUE, and otherwise an index, which is -1
// outside the ranges or lists.
func (l Level) computeKeys(column *value.Vector) (*value.Vector, error) {
	if l.Kind == Hash && !l.Type.IsTemporal() {
		return kernel.HashBuckets(column, l.bucketCount)
	}
	v, err := l.normalize(column)
	if err != nil || l.Kind == Value {
		return v, err
	}
	if l.Kind == Hash {
		return kernel.HashBuckets(v, l.bucketCount)
	}
	scheme, err := l.normalize(l.Values)
	switch {
	case err != nil:
		return nil, err
	case l.Kind == Range && l.Type.IsText():
		return findRangeIndexes(v.Strings(), scheme.Strings()), nil
	case l.Kind == Range:
		return findRangeIndexes(v.Counts(), scheme.Counts()), nil
	}
	index, _ := value.Group(scheme)
	found := index.Find([]*value.Vector{v}, nil)
	for i, member := range found {
		if member >= 0 {
			found[i] = l.listIndexes[member]
		}
	}
	return value.Of(value.Int, found), nil
}

func findRangeIndexes[T int64 | string](items, bounds []T) *value.Vector {
	out := make([]int32, len(items))
	for i, item := range items {
		out[i] = int32(sort.Search(len(bounds), func(index int) bool { return bounds[index] > item }) - 1)
		if int(out[i]) == len(bounds)-1 {
			out[i] = -1
		}
	}
	return value.Of(value.Int, out)
}

// assignPartitions is computeKeys for rows to be stored. It fails if a row is outside the scheme.
func (l Level) assignPartitions(name string, column *value.Vector) (*value.Vector, error) {
	keys, err := l.computeKeys(column)
	if err != nil || l.Kind == Value || l.Kind == Hash {
		return keys, err
	}
	row := slices.Index(value.Data[int32](keys), -1)
	if row < 0 {
		return keys, nil
	}
	text := "NULL"
	if x := column.At(row); !x.IsNull() {
		text = value.ScalarText(x)
	}
	if l.Kind == List {
		return nil, fmt.Errorf("%s is %s in row %d, which is in none of the LIST partitions; no row was stored", name, text, row)
	}
	return nil, fmt.Errorf("%s is %s in row %d, outside the RANGE partitions from %s up to %s (see addRangePartitions); no row was stored",
		name, text, row, l.Values.At(0), l.Values.At(l.Values.Len()-1))
}

// formatKey returns one element of a partition path such as /20240102/0_50. The result contains no slash.
func (l Level) formatKey(key value.Value) string {
	text := func(x value.Value) string {
		if x.IsNull() {
			return "%NULL"
		} else if l.Type.IsTemporal() {
			return strings.NewReplacer(".", "", ":", "").Replace(value.ScalarText(x))
		}
		return strings.NewReplacer("%", "%25", "/", "%2F").Replace(value.ScalarText(x))
	}
	switch l.Kind {
	case Range:
		return text(l.Values.At(int(key.Long()))) + "_" + text(l.Values.At(int(key.Long())+1))
	case List:
		return "List" + text(key)
	case Hash:
		return "Key" + strconv.FormatInt(key.Long(), 10)
	}
	return text(key)
}

// describeScheme returns the level as schema() shows it.
func (l Level) describeScheme() value.Value {
	switch l.Kind {
	case Hash:
		return value.NewInt(l.bucketCount)
	case List:
		var lists []value.Value
		for lo, hi := 0, 0; lo < len(l.listIndexes); lo = hi {
			hi, _ = slices.BinarySearch(l.listIndexes, l.listIndexes[lo]+1)
			lists = append(lists, l.Values.Slice(lo, hi).Value())
		}
		return value.Tuple(lists...).Value()
	}
	return l.Values.Copy().Value()
}

func (l Level) encode(e *value.Encoder) {
	e.Int(int(l.Kind))
	e.Int(int(l.Type))
	e.Vector(l.Values)
	value.EncodeSlice(e, l.listIndexes)
	e.Int(l.bucketCount)
}

func decodeLevel(d *value.Decoder) Level {
	l := Level{Kind: Kind(d.Int()), Type: d.Type(), Values: d.Vector(), listIndexes: value.DecodeSlice[int32](d), bucketCount: d.Int()}
	d.Require(l.Kind == Value || l.Kind == Range && l.Values.Len() > 1 || l.Kind == List && len(l.listIndexes) == l.Values.Len() ||
		l.Kind == Hash && l.bucketCount > 0, "a partition scheme")
	return l
}

// partitionKey identifies a partition by the result of Level.computeKeys at each level.
type partitionKey []value.Value

func compareKeys(a, b partitionKey) int { return slices.CompareFunc(a, b, value.Compare) }

// id returns a string that is unique among the keys of one table.
func (k partitionKey) id() string {
	var out []byte
	for _, x := range k {
		if x.Type().IsText() {
			out = strconv.AppendQuote(out, x.Text())
		} else {
			out = append(strconv.AppendInt(out, x.Long(), 10), ',')
		}
	}
	return string(out)
}

func (k partitionKey) path(levels []Level) string {
	var path strings.Builder
	for i, x := range k {
		path.WriteString("/" + levels[i].formatKey(x))
	}
	return path.String()
}
