package text

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

// Tagged JSON is what toJson writes: an object of name, form, type, size and value. The value of a tuple, table,
// dictionary or matrix is a list of tagged components.

// component is a named element of a composite value.
type component struct {
	name  string
	value value.Value
}

func splitComponents(x value.Value) (components []component, isComposite bool) {
	switch {
	case x.Table() != nil:
		for i, column := range x.Table().Columns() {
			components = append(components, component{x.Table().Names()[i], column.Value()})
		}
	case x.Dict() != nil:
		keys, values := x.Dict().Entries()
		components = []component{{"key", keys.Value()}, {"value", values.Value()}}
	case x.Matrix() != nil:
		m := x.Matrix()
		components = []component{{"data", m.Cells.Value()}, {"row", value.NewInt(m.Rows)}, {"col", value.NewInt(m.Cols)}}
		if m.RowLabels != nil {
			components = append(components, component{"rowLabel", m.RowLabels.Value()})
		}
		if m.ColLabels != nil {
			components = append(components, component{"colLabel", m.ColLabels.Value()})
		}
	case x.Type() == value.Any:
		for _, item := range value.AsVector(x).Values() {
			components = append(components, component{"", item})
		}
	default:
		return nil, false
	}
	return components, true
}

// appendField appends a member whose key and text need no escaping.
func appendField(buf []byte, key, text string) []byte {
	return append(buf, `,"`+key+`":"`+text+`"`...)
}

func appendTagged(buf []byte, name string, x value.Value, depth int) ([]byte, error) {
	if depth > value.MaxDepth {
		return buf, value.ErrNesting
	} else if len(buf) > value.MaxLen/2 {
		return buf, errors.New("the JSON text would exceed 1 GB")
	}
	buf, err := stdjson.AppendString(append(buf, `{"name":`...), name)
	if err != nil {
		return buf, err
	}
	buf = appendField(buf, "form", strings.ToLower(x.Form().String()))
	if x.Table() == nil && x.Dict() == nil {
		buf = appendField(buf, "type", strings.ToLower(x.Type().String()))
	}
	if !x.IsScalar() {
		buf = appendField(buf, "size", strconv.Itoa(x.Len()))
	}
	buf = append(buf, `,"value":`...)
	components, isComposite := splitComponents(x)
	if !isComposite {
		buf, err = stdjson.Append(buf, x)
		return append(buf, '}'), err
	}
	buf = append(buf, '[')
	for i := 0; err == nil && i < len(components); i++ {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf, err = appendTagged(buf, components[i].name, components[i].value, depth+1)
	}
	return append(buf, ']', '}'), err
}

var errNotTagged = errors.New("the JSON needs a form, a type and a value, as toJson writes; fromStdJson reads any JSON")

// readTagged consumes one tagged object.
func readTagged(d *stdjson.Decoder, depth int) (result component, err error) {
	if depth > value.MaxDepth {
		return result, value.ErrNesting
	} else if !d.IsAtObject() {
		_, err := d.ReadToken()
		return result, cmp.Or(err, errNotTagged)
	}
	var form, typeName string
	var deferred stdjson.Token // a value that precedes its form or type
	var seenKeys []string
	_, err = d.ReadChildren(func(keyToken stdjson.Token) error {
		key, err := keyToken.Text()
		if err != nil {
			return err
		} else if slices.Contains(seenKeys, key) {
			return stdjson.NewDuplicateError(key)
		}
		switch key {
		case "name":
			result.name, err = readText(d)
		case "form":
			form, err = readText(d)
		case "type":
			typeName, err = readText(d)
		case "value":
			if isComposite(form) || form != "" && typeName != "" {
				result.value, err = readContent(d, form, typeName, depth)
			} else {
				deferred, err = d.ReadToken()
			}
		default:
			_, err = d.ReadToken()
			return err
		}
		seenKeys = append(seenKeys, key)
		return err
	})
	switch {
	case err != nil:
	case form == "" || !slices.Contains(seenKeys, "value"):
		err = errNotTagged
	case deferred.Raw != "":
		result.value, err = stdjson.ReadDocument(deferred.Raw, func(d *stdjson.Decoder) (value.Value, error) {
			return readContent(d, form, typeName, depth)
		})
	}
	return result, err
}

func readText(d *stdjson.Decoder) (string, error) {
	x, err := d.ReadAs(value.String)
	return x.Text(), err
}

func isComposite(form string) bool {
	return form == "table" || form == "dictionary" || form == "matrix"
}

// readContent consumes the value member of a tagged object.
func readContent(d *stdjson.Decoder, form, typeName string, depth int) (value.Value, error) {
	if form != "scalar" && !d.IsAtArray() {
		_, err := d.ReadToken()
		return value.Null(), cmp.Or(err, errNotTagged)
	}
	if isComposite(form) {
		components, err := readComponents(d, depth)
		if err != nil {
			return value.Null(), err
		}
		return assembleComposite(form, components)
	}
	t, ok := interp.TypeOf(value.NewString(typeName))
	if !ok {
		return value.Null(), fmt.Errorf("%.40q is not a data type", typeName)
	} else if form == "scalar" {
		return d.ReadAs(t)
	}
	v, err := readElements(d, t, depth)
	switch {
	case err != nil:
		return value.Null(), err
	case form == "vector":
		return v.Value(), nil
	case form == "set":
		return value.SetOf(v).Value(), nil
	case form == "pair" && v.Len() == 2:
		return value.NewPair(v), nil
	default:
		return value.Null(), fmt.Errorf("%d elements do not form a %.40s", v.Len(), form)
	}
}

func readElements(d *stdjson.Decoder, t value.Type, depth int) (*value.Vector, error) {
	if t != value.Any {
		return d.ReadVector(t)
	}
	components, err := readComponents(d, depth)
	items := make([]value.Value, len(components))
	for i, p := range components {
		items[i] = p.value
	}
	return value.Tuple(items...), err
}

func readComponents(d *stdjson.Decoder, depth int) (components []component, err error) {
	_, err = d.ReadChildren(func(stdjson.Token) error {
		p, err := readTagged(d, depth+1)
		components = append(components, p)
		return err
	})
	return components, err
}

// parseTagged returns the value of text that toJson wrote.
func parseTagged(text string) (value.Value, error) {
	root, err := stdjson.ReadDocument(text, func(d *stdjson.Decoder) (component, error) { return readTagged(d, 0) })
	return root.value, err
}

func assembleComposite(form string, components []component) (value.Value, error) {
	names, vectors := make([]string, len(components)), make([]*value.Vector, len(components))
	for i, p := range components {
		if names[i], vectors[i] = p.name, value.AsVector(p.value); p.name == "" {
			names[i] = "col" + strconv.Itoa(i)
		}
	}
	switch {
	case form == "table":
		t, err := value.NewTable(names, vectors)
		return t.Value(), err
	case form == "dictionary" && len(components) == 2:
		d, err := value.DictOf(vectors[0], vectors[1])
		return d.Value(), err
	case form == "matrix" && len(components) >= 3:
		return assembleMatrix(components)
	default:
		return value.Null(), fmt.Errorf("%d components do not form a %s", len(components), form)
	}
}

func assembleMatrix(components []component) (value.Value, error) {
	cells, rows, cols := value.AsVector(components[0].value), components[1].value.Long(), components[2].value.Long()
	if uint64(rows) > value.MaxLen || uint64(cols) > value.MaxLen || rows*cols != int64(cells.Len()) {
		return value.Null(), fmt.Errorf("%d cells do not form a matrix of %s rows and %s columns", cells.Len(), components[1].value, components[2].value)
	}
	m := value.NewMatrix(cells, int(rows), int(cols))
	for _, p := range components[3:] {
		switch labels := value.AsVector(p.value); {
		case p.name == "rowLabel" && labels.Len() == m.Rows:
			m.RowLabels = labels
		case p.name == "colLabel" && labels.Len() == m.Cols:
			m.ColLabels = labels
		case !p.value.IsNull():
			return value.Null(), fmt.Errorf("%.40q is not a valid label vector of the matrix", p.name)
		}
	}
	return m.Value(), nil
}
