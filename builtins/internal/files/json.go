package files

import (
	"errors"
	"io"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/jsonrows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// readJSONArgs reads the file name, the schema at schemaIndex, and the inputParams after it.
func readJSONArgs(c *interp.Call, schemaIndex int) (*input, jsonrows.Options) {
	in := readInputArg(c, 0, schemaIndex+3)
	fields, _ := readSchemaArg(c, schemaIndex)
	return in, jsonrows.Options{Fields: fields, Style: readStyleArgs(c, schemaIndex+1), OnWarning: in.newWarningLogger(c.Thread)}
}

func loadJSON(c *interp.Call) (value.Value, error) {
	in, options := readJSONArgs(c, 1)
	data, err := in.readAll(c.Thread)
	c.Abort(in.wrapError(err))
	t, err := jsonrows.Parse(c.Context(), data, options)
	return toTableResult(t, in.wrapError(err))
}

func saveJSON(c *interp.Call) (value.Value, error) {
	t, name := readTableArg(c, 0), strings.TrimSuffix(strings.ToLower(c.Text(1)), ".gz")
	lines, appending := c.BoolOr(2, !strings.HasSuffix(name, ".json")), c.BoolOr(3, false)
	if appending && !lines {
		return value.Null(), errors.New("only JSON Lines can be appended to; pass lines=true")
	}
	return saveFile(c, 1, appending, func(out io.Writer, isEmpty bool) error {
		if err := terminateLastLine(out, isEmpty); err != nil {
			return err
		}
		return jsonrows.Write(c.Context(), out, t, lines)
	})
}
