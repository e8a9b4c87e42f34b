package interp

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// enumerations lists the named integer constants other than types. The value of each is its index.
var enumerations = [][]string{
	{"SCALAR", "VECTOR", "PAIR", "MATRIX", "SET", "DICT", "TABLE", "CHART", "CHUNK"},
	{"NOTHING", "LOGICAL", "INTEGRAL", "FLOATING", "TEMPORAL", "LITERAL", "SYSTEM", "MIXED", "BINARY", "", "ARRAY", "DENARY"},
	{"VAR", "SHARED", "DEF"},
	{"SEQ", "VALUE", "RANGE", "LIST", "COMPO", "HASH"},
	{"ALL", "LAST", "FIRST", "NONE"},
	{"AREA", "BAR", "COLUMN", "HISTOGRAM", "LINE", "PIE", "SCATTER", "SURFACE"},
	{"DEBUG", "INFO", "WARNING", "ERROR"},
	{"HEAD", "CURRENT", "TAIL"},
}

// omittedArg is the NULL that a script function receives for an omitted argument with no default. It is also DFLT, which
// omits a parameter permanently in a partial application.
var omittedArg = value.NewCounted(value.Void, 1)

// IsNothing reports whether x represents an omitted argument.
func IsNothing(x value.Value) bool { return x.IsUnset() || value.Same(x, omittedArg) }

// LookupConstant returns the value of a predefined name such as pi or INT.
func LookupConstant(name string) (value.Value, bool) {
	switch {
	case name == "pi":
		return value.NewDouble(math.Pi), true
	case name == "e":
		return value.NewDouble(math.E), true
	case name == "DFLT":
		return omittedArg, true
	case strings.HasPrefix(name, "HINT_"):
		bit := slices.Index([]string{"HASH", "SNAPSHOT", "KEEPORDER", "SEQ"}, name[len("HINT_"):])
		return value.NewInt(32 << max(bit, 0)), bit >= 0
	case len(name) < 3 || name[1] > 'Z':
		return value.Value{}, false
	}
	if t, ok := value.TypeNamed(name); ok {
		return t.Constant(), true
	}
	for _, names := range enumerations {
		if n := slices.Index(names, name); n >= 0 {
			return value.NewInt(n), true
		}
	}
	return value.Value{}, false
}

// TypeOf returns the type denoted by a constant such as INT, or by a name such as "DECIMAL32(2)[]".
func TypeOf(x value.Value) (value.Type, bool) {
	if !x.IsScalar() {
		return value.Void, false
	}
	if x.Type().IsInteger() {
		return value.TypeFromConstant(x.RawLong())
	}
	if cast, ok := value.As[*Builtin](x); ok {
		return value.TypeNamed(strings.ToUpper(cast.Name)) // array(int, 0), dict(string, any)
	}
	name, isArray := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(x.Text())), "[]")
	name, digits, scaled := strings.Cut(strings.TrimSuffix(name, ")"), "(")
	t, ok := value.TypeNamed(name)
	if scaled {
		scale, err := strconv.ParseUint(digits, 10, 8)
		t, ok = t.WithScale(int(scale)), ok && err == nil
	}
	if isArray {
		t = t.ArrayOf()
	}
	return t, ok && t.Valid()
}
