package temporal

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func formatBuiltins() []interp.Builtin {
	return []interp.Builtin{
		declareElementwise("temporalParse", "X, format", temporalParse, parsedType,
			`Text X parsed as a date or time by format, such as "yyyy-MM-dd"; NULL where it does not match.`, "datetimeParse"),
		declareElementwise("temporalFormat", "X, format", temporalFormat, types.MapResult(value.String, value.Type.IsTemporal),
			`Date or time X as text in format, such as "dd/MM/yyyy".`, "datetimeFormat"),
	}
}

func readLayout(c *interp.Call) *value.Layout {
	layout, err := value.CompileLayout(c.Text(1))
	c.Abort(err)
	return layout
}

func temporalParse(c *interp.Call) (value.Value, error) {
	layout := readLayout(c)
	if layout.Type() == value.Void {
		return value.Null(), c.BadArg(1, "the format of a month, a date, a time of day, or a date and time")
	}
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		if !v.Type().IsText() && v.Type() != value.Void {
			return nil, c.BadArg(0, "text")
		}
		return layout.ParseColumn(v.Strings()), nil
	})
}

func temporalFormat(c *interp.Call) (value.Value, error) {
	layout := readLayout(c)
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		if err := requireTemporal().checkType(v.Type()); err != nil {
			return nil, err
		}
		c.Abort(c.ReserveBytes(int64(v.Len()) * int64(len(c.Text(1)))))
		return layout.FormatColumn(v), nil
	})
}
