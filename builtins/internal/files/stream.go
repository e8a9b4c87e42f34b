package files

import (
	"errors"
	"fmt"
	"io"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/formats/delimited"
	"github.com/dosh-db/dosh/runtime/formats/jsonrows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// handlerIndex is the argument index of the handler in streamText and streamJson.
const handlerIndex = 1

// batchReader returns rows as they arrive, and then io.EOF.
type batchReader interface {
	Next() (*value.Table, error)
}

func streamText(c *interp.Call) (value.Value, error) {
	in, options := makeTextArgs(2).readOptions(c)
	options.Fields = resolveHandlerFields(c, options.Fields)
	return streamToHandler(c, in, func(r io.Reader) batchReader { return delimited.NewReader(r, options) })
}

func streamJSON(c *interp.Call) (value.Value, error) {
	in, options := readJSONArgs(c, 2)
	options.Fields = resolveHandlerFields(c, options.Fields)
	return streamToHandler(c, in, func(r io.Reader) batchReader { return jsonrows.NewReader(c.Context(), r, options) })
}

// resolveHandlerFields returns schemaFields or, if that is nil, the columns of a handler that has a schema.
func resolveHandlerFields(c *interp.Call, schemaFields []cells.Field) []cells.Field {
	handler := c.Arg(handlerIndex)
	target, isAppender := value.As[interp.Appender](handler)
	_, isFunction := value.As[interp.Function](handler)
	switch {
	case !isAppender && !isFunction && handler.Table() == nil:
		c.Abort(c.BadArg(handlerIndex, "a table, an engine or a function of one table"))
	case schemaFields != nil || isFunction:
	case isAppender:
		return cells.FieldsOf(target.Schema())
	default:
		return cells.FieldsOf(handler.Table().Schema())
	}
	return schemaFields
}

func streamToHandler(c *interp.Call, in *input, newReader func(io.Reader) batchReader) (value.Value, error) {
	text, err := in.open()
	c.Abort(in.wrapError(err))
	defer text.Close()
	handler, source := c.Arg(handlerIndex), newReader(text)
	for count := int64(0); ; {
		reacquire := c.YieldSession()
		rows, err := source.Next()
		reacquire()
		if c.Abort(c.Interrupted()); errors.Is(err, io.EOF) || errors.Is(err, delimited.ErrEmpty) {
			return value.NewLong(count), nil
		} else if err != nil {
			return value.Null(), fmt.Errorf("%w (rows delivered before the error: %d)", in.wrapError(err), count)
		}
		count += int64(rows.Len())
		if fn, ok := value.As[interp.Function](handler); ok {
			_, err = c.Call(fn, rows.Value())
		} else {
			_, err = c.Append(handler, rows.Value())
		}
		if err != nil {
			return value.Null(), err
		}
	}
}
