package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/dosh-db/dosh/runtime/fileroot"
	"github.com/dosh-db/dosh/runtime/formats/atomicfile"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// writeFunc writes a file's content. isEmpty is false when appending to existing content.
type writeFunc func(out io.Writer, isEmpty bool) error

func (write writeFunc) writeNew(out io.Writer) error { return write(out, true) }

// saveFile writes to the file that argument i names, gzipped if the name ends in .gz. An error leaves the file unchanged.
func saveFile(c *interp.Call, i int, appending bool, write writeFunc) (value.Value, error) {
	name := c.Text(i)
	if name == stdioName {
		return value.Null(), write(c.Session, !appending)
	}
	path := readPathArg(c, i).FollowLinks()
	if strings.EqualFold(filepath.Ext(name), ".gz") {
		write = withGzip(write)
	}
	old, err := path.Stat()
	switch {
	case err != nil:
		err = atomicfile.Replace(path, nil, write.writeNew)
	case !old.Mode().IsRegular():
		err = writeSpecialFile(path, write.writeNew)
	case appending:
		err = atomicfile.Append(path, func(out *atomicfile.Appender) error { return write(out, out.Offset() == 0) })
	default:
		err = atomicfile.Replace(path, old, write.writeNew)
	}
	return value.Null(), wrapFileError(name, err)
}

func withGzip(write writeFunc) writeFunc {
	return func(out io.Writer, isEmpty bool) error {
		z := gzip.NewWriter(out)
		return errors.Join(write(z, isEmpty), z.Close())
	}
}

// writeSpecialFile writes to a device or a pipe.
func writeSpecialFile(path fileroot.Path, write func(io.Writer) error) error {
	file, err := path.OpenFile(os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// terminateLastLine terminates a plain file's last line, if necessary, before rows are appended.
func terminateLastLine(out io.Writer, isEmpty bool) error {
	appender, ok := out.(*atomicfile.Appender)
	if isEmpty || !ok {
		return nil
	}
	last, err := appender.ReadLastByte()
	if err == nil && last != '\n' && last != '\r' {
		_, err = io.WriteString(out, "\n")
	}
	return err
}

// readTableArg returns argument i, which is a table or a query that evaluates to one.
func readTableArg(c *interp.Call, i int) *value.Table {
	code, isCode := value.As[*interp.Code](c.Arg(i))
	if !isCode {
		return c.Table(i)
	}
	x, err := c.EvalCode(code)
	c.Abort(err)
	t, err := c.Snapshot(x)
	c.Abort(err)
	return t
}
