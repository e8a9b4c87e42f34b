// Package value holds the data that scripts work on: unboxed scalars, typed columns, and the dictionaries, sets,
// matrices and tables built from them.
package value

import "strconv"

// Type is a data type. The low byte is DolphinDB's id; the high byte holds a
// decimal's scale or a duration's unit, so a Type describes a column fully.
type Type uint16

// The data types, numbered as DolphinDB numbers them. The numbers, and the 16-bit width of Type, are stored.
const (
	Void          Type = 0
	Bool          Type = 1
	Char          Type = 2
	Short         Type = 3
	Int           Type = 4
	Long          Type = 5
	Date          Type = 6
	Month         Type = 7
	Time          Type = 8
	Minute        Type = 9
	Second        Type = 10
	DateTime      Type = 11
	Timestamp     Type = 12
	NanoTime      Type = 13
	NanoTimestamp Type = 14
	Float         Type = 15
	Double        Type = 16
	Symbol        Type = 17
	String        Type = 18
	UUID          Type = 19
	FunctionDef   Type = 20
	Handle        Type = 21
	Code          Type = 22
	DataSource    Type = 23
	Resource      Type = 24
	Any           Type = 25
	Dictionary    Type = 27
	DateHour      Type = 28
	IPAddr        Type = 30
	Int128        Type = 31
	Blob          Type = 32
	Complex       Type = 34
	Point         Type = 35
	Duration      Type = 36
	Decimal32     Type = 37
	Decimal64     Type = 38
	Decimal128    Type = 39

	arrayBit Type = 64
)

// Category groups the types that behave alike, numbered as DolphinDB does.
type Category uint8

// The categories.
const (
	Nothing Category = iota
	Logical
	Integral
	Floating
	Temporal
	Literal
	System
	Mixed
	Binary
	Other
	Array
	Denary
)

// Storage is the Go element type in which a vector keeps a Type.
type Storage uint8

// The storage types. SHORT shares INT's and FLOAT shares DOUBLE's, which saves two instantiations of every kernel.
const (
	StoreValue   Storage = iota // Value: ANY, and the rows of an array vector
	StoreInt8                   // int8
	StoreInt32                  // int32
	StoreInt64                  // int64
	StoreFloat64                // float64
	StoreString                 // string
	StoreSymbol                 // int32 codes into a Symbols
	StoreWide                   // Wide
)

type typeInfo struct {
	name     string
	category Category
	storage  Storage
}

var typeInfos = [arrayBit]typeInfo{
	Void:          {"VOID", Nothing, StoreInt8},
	Bool:          {"BOOL", Logical, StoreInt8},
	Char:          {"CHAR", Integral, StoreInt8},
	Short:         {"SHORT", Integral, StoreInt32},
	Int:           {"INT", Integral, StoreInt32},
	Long:          {"LONG", Integral, StoreInt64},
	Date:          {"DATE", Temporal, StoreInt32},
	Month:         {"MONTH", Temporal, StoreInt32},
	Time:          {"TIME", Temporal, StoreInt32},
	Minute:        {"MINUTE", Temporal, StoreInt32},
	Second:        {"SECOND", Temporal, StoreInt32},
	DateTime:      {"DATETIME", Temporal, StoreInt32},
	Timestamp:     {"TIMESTAMP", Temporal, StoreInt64},
	NanoTime:      {"NANOTIME", Temporal, StoreInt64},
	NanoTimestamp: {"NANOTIMESTAMP", Temporal, StoreInt64},
	Float:         {"FLOAT", Floating, StoreFloat64},
	Double:        {"DOUBLE", Floating, StoreFloat64},
	Symbol:        {"SYMBOL", Literal, StoreSymbol},
	String:        {"STRING", Literal, StoreString},
	UUID:          {"UUID", Binary, StoreWide},
	FunctionDef:   {"FUNCTIONDEF", System, StoreValue},
	Handle:        {"HANDLE", System, StoreValue},
	Code:          {"CODE", System, StoreValue},
	DataSource:    {"DATASOURCE", System, StoreValue},
	Resource:      {"RESOURCE", System, StoreValue},
	Any:           {"ANY", Mixed, StoreValue},
	Dictionary:    {"DICTIONARY", Mixed, StoreValue},
	DateHour:      {"DATEHOUR", Temporal, StoreInt32},
	IPAddr:        {"IPADDR", Binary, StoreWide},
	Int128:        {"INT128", Binary, StoreWide},
	Blob:          {"BLOB", Literal, StoreString},
	Complex:       {"COMPLEX", Other, StoreWide},
	Point:         {"POINT", Binary, StoreWide},
	Duration:      {"DURATION", System, StoreInt64},
	Decimal32:     {"DECIMAL32", Denary, StoreInt32},
	Decimal64:     {"DECIMAL64", Denary, StoreInt64},
	Decimal128:    {"DECIMAL128", Denary, StoreWide},
}

// Base returns t without its scale or unit.
func (t Type) Base() Type { return t & 0xff }

// Scale returns a decimal's digits after the point, or a duration's unit.
func (t Type) Scale() int { return int(t >> 8) }

// WithScale returns t with another scale or unit.
func (t Type) WithScale(scale int) Type { return t.Base() | Type(scale)<<8 }

// IsArray reports whether t is the type of an array vector, such as INT[].
func (t Type) IsArray() bool { return t&arrayBit != 0 }

// ArrayOf returns the type of an array vector of t.
func (t Type) ArrayOf() Type { return t | arrayBit }

// Elem returns the type inside an array vector's rows, or t itself.
func (t Type) Elem() Type { return t &^ arrayBit }

// Valid reports whether t is a known type with a valid scale.
func (t Type) Valid() bool {
	base := t.Base().Elem()
	if base >= arrayBit || typeInfos[base].name == "" {
		return false
	}
	if t.IsArray() && base.Storage() == StoreValue {
		return false
	}
	return t.Scale() <= base.MaxScale()
}

// MaxScale returns the largest scale or unit that t can have.
func (t Type) MaxScale() int {
	switch t.Base().Elem() {
	case Decimal32:
		return 9
	case Decimal64:
		return 18
	case Decimal128:
		return 38
	case Duration:
		return int(BusinessDays)
	default:
		return 0
	}
}

// Category returns the group of types that t belongs to.
func (t Type) Category() Category {
	if t.IsArray() {
		return Array
	}
	return typeInfos[t%arrayBit].category
}

// Storage returns how a vector of type t keeps its elements.
func (t Type) Storage() Storage {
	if t.IsArray() {
		return StoreValue
	}
	return typeInfos[t%arrayBit].storage
}

// IsInteger reports whether t is BOOL, CHAR, SHORT, INT or LONG.
func (t Type) IsInteger() bool { return t >= Bool && t <= Long }

// IsFloating reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloating() bool { return t == Float || t == Double }

// IsDecimal reports whether t is one of the DECIMAL types.
func (t Type) IsDecimal() bool { return t.Category() == Denary }

// IsNumeric reports whether t is an integer, floating or decimal type.
func (t Type) IsNumeric() bool { return t.IsInteger() || t.IsFloating() || t.IsDecimal() }

// IsTemporal reports whether t is a date or time type.
func (t Type) IsTemporal() bool { return t.Category() == Temporal }

// IsText reports whether t is STRING, SYMBOL or BLOB.
func (t Type) IsText() bool { return t == String || t == Symbol || t == Blob }

// IsCounted reports whether a value of t is one int64: an integer, a time, a duration or the unscaled value of a
// DECIMAL32 or DECIMAL64.
func (t Type) IsCounted() bool {
	s := t.Storage()
	return s >= StoreInt8 && s <= StoreInt64
}

// String returns the name that scripts use, such as DECIMAL32(2) or INT[]. It is stored in saved state.
func (t Type) String() string {
	name := typeInfos[t%arrayBit].name
	if t.Elem().IsDecimal() {
		name += "(" + strconv.Itoa(t.Scale()) + ")"
	}
	if t.IsArray() {
		name += "[]"
	}
	return name
}

// TypeNamed returns the type with a plain name such as INT or DECIMAL32.
func TypeNamed(name string) (Type, bool) {
	for t := range typeInfos {
		if name != "" && typeInfos[t].name == name {
			return Type(t), true
		}
	}
	return Void, false
}

// scaledTypeFlag is set in the script constant of a type that has a scale.
const scaledTypeFlag = -1 << 31

// Constant returns the INT that represents t in a script.
func (t Type) Constant() Value {
	if t.Elem().IsDecimal() && t.Scale() > 0 {
		return NewInt(scaledTypeFlag | t.Scale()<<16 | int(t.Base()))
	}
	return NewInt(int(t.Base()))
}

// TypeFromConstant is the inverse of Type.Constant.
func TypeFromConstant(n int64) (Type, bool) {
	t := Type(n & 0xff).WithScale(int(n >> 16 & 0xff))
	plain := n >= 0 && n <= 0xff
	scaled := n&^0xff00ff == scaledTypeFlag
	return t, (plain || scaled) && t.Valid()
}

// Unit is the unit of a duration.
type Unit uint8

// The units of a duration. The numbers are stored, as the scale of its type.
const (
	Nanoseconds Unit = iota
	Microseconds
	Milliseconds
	Seconds
	Minutes
	Hours
	Days
	Weeks
	Months
	Years
	BusinessDays
)

// Form is the shape of a value, numbered as DolphinDB numbers them.
type Form uint8

// The forms. A tuple is a vector of type ANY; functions, code and handles are scalars. The numbers and names are stored.
const (
	FormScalar Form = iota
	FormVector
	FormPair
	FormMatrix
	FormSet
	FormDict
	FormTable
)

func (f Form) String() string {
	return [...]string{"SCALAR", "VECTOR", "PAIR", "MATRIX", "SET", "DICTIONARY", "TABLE"}[f]
}
