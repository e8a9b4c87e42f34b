package wire

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// readValueHeader reads the type and form bytes that precede every value.
func (d *decoder) readValueHeader() (value.Type, value.Form) {
	return value.Type(readNumber[uint8](d)), value.Form(readNumber[uint8](d))
}

// readValue reads a value of any form. An omitted argument is value.Unset.
func (d *decoder) readValue() value.Value {
	d.depth++
	defer func() { d.depth-- }()
	t, form := d.readValueHeader()
	if !d.requireValid(d.depth <= value.MaxDepth, "values are nested too deeply") {
		return value.Null()
	}
	switch form {
	case value.FormScalar:
		return d.readScalar(t)
	case value.FormVector:
		return d.readVectorBody(t).Value()
	case value.FormPair:
		if bounds := d.readVectorBody(t); d.requireValid(bounds.Len() == 2, "a pair must have 2 elements") {
			return value.NewPair(bounds)
		}
	case value.FormMatrix:
		return d.readMatrix()
	case value.FormSet:
		if members := d.readKeys(); d.err == nil {
			return value.SetOf(members).Value()
		}
	case value.FormDict:
		return d.readDict()
	case value.FormTable:
		return d.readTable()
	default:
		d.fail(fmt.Errorf("data form %d is not supported", form))
	}
	return value.Null()
}

func (d *decoder) readScalar(t value.Type) value.Value {
	switch {
	case t == value.Void:
		if readNumber[uint8](d) != explicitNull {
			return value.Unset()
		}
	case t == value.String, t == value.Symbol:
		return value.NewString(d.readUntil(0))
	case isReference(t):
		ref := Reference{ObjectType: t}
		if t == value.FunctionDef {
			ref.Function = FunctionKind(readNumber[uint8](d))
		}
		if ref.Text = d.readUntil(0); d.reserveBytes(1, objectCost) {
			return value.NewObject(ref)
		}
	case d.requireValid(t != value.Any && t < 64, "a scalar has a vector type"):
		if element := d.readElements(d.readScale(t), 1); d.err == nil {
			d.budget += objectCost // the vector is not kept
			return element.At(0)
		}
	}
	return value.Null()
}

// readVector reads a value that must be a vector.
func (d *decoder) readVector() *value.Vector {
	t, form := d.readValueHeader()
	d.requireValid(form == value.FormVector, "expected a vector")
	return d.readVectorBody(t)
}

func (d *decoder) readVectorBody(t value.Type) *value.Vector {
	if t == compressed {
		d.fail(errors.New("compressed columns are not supported; disable compression in the client"))
	}
	rows, _ := d.readCount(), d.readCount()
	return d.readElements(d.readScale(t), rows)
}

// readScale validates t, and returns it with its scale if it is a decimal type.
func (d *decoder) readScale(t value.Type) value.Type {
	if t == codedSymbol {
		return t
	}
	if !t.Valid() || t != value.Any && t.Elem().Storage() == value.StoreValue || t.IsArray() && !supportsArrays(t.Elem()) {
		d.fail(fmt.Errorf("data type %d is not supported here", t))
	}
	if d.err != nil || !t.Elem().IsDecimal() {
		return t
	}
	scale := d.readCount()
	d.requireValid(scale <= t.MaxScale(), "a decimal's scale exceeds the maximum for its type")
	return t.WithScale(scale)
}

func (d *decoder) readMatrix() value.Value {
	var m value.Matrix
	labels := readNumber[uint8](d)
	if labels&hasRowLabels != 0 {
		m.RowLabels = d.readVector()
	}
	if labels&hasColLabels != 0 {
		m.ColLabels = d.readVector()
	}
	t, _ := d.readValueHeader()
	m.Rows, m.Cols = d.readCount(), d.readCount()
	d.requireValid(m.RowLabels == nil || m.RowLabels.Len() == m.Rows, "a matrix's row labels do not match its rows")
	d.requireValid(m.ColLabels == nil || m.ColLabels.Len() == m.Cols, "a matrix's column labels do not match its columns")
	d.requireValid(t != value.Any && !t.IsArray(), "a matrix's cells must be scalars of one type")
	if !d.requireValid(int64(m.Rows)*int64(m.Cols) <= value.MaxLen, "a matrix has too many cells") {
		return value.Null()
	}
	if m.Rows == 0 || m.Cols == 0 {
		d.reserveBytes(m.Rows+m.Cols, 8) // no cells are charged, but operations still iterate over the non-zero dimension
	}
	m.Cells = d.readElements(d.readScale(t), m.Rows*m.Cols)
	return m.Value()
}

// readKeys reads the keys of a set or dictionary, and reserves memory for their index.
func (d *decoder) readKeys() *value.Vector {
	keys := d.readVector()
	d.requireValid(keys.Type().Storage() != value.StoreValue, "keys must be scalars of one type")
	d.reserveBytes(keys.Len()+4, keyCost)
	return keys
}

func (d *decoder) readDict() value.Value {
	keys, values := d.readKeys(), d.readVector()
	if d.err != nil {
		return value.Null()
	}
	dict, err := value.DictOf(keys, values)
	if d.fail(err); err != nil {
		return value.Null()
	}
	return dict.Value()
}

func (d *decoder) readTable() value.Value {
	rows, columnCount := d.readCount(), d.readCount()
	name, names := d.readUntil(0), d.readTexts(columnCount)
	d.reserveBytes(columnCount+1, keyCost)
	columns := allocate[*value.Vector](d, columnCount)
	for i := 0; i < len(columns) && d.err == nil; i++ {
		if columns[i] = d.readVector(); columns[i].Len() != rows {
			d.failMalformed("column %.100s has %d rows, but its table has %d", names[i], columns[i].Len(), rows)
		}
	}
	if d.err != nil {
		return value.Null()
	}
	t, err := value.NewTable(names, columns)
	if d.fail(err); err != nil {
		return value.Null()
	}
	t.Name = name
	return t.Value()
}
