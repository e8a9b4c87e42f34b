package files

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/report"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func listFiles(c *interp.Call) (value.Value, error) {
	entries, err := resolveInputPath(c, 0).ReadDir()
	c.Abort(wrapFileError(c.Text(0), err))
	pattern, err := regexp.Compile("(?is)^" + strings.NewReplacer("%", ".*", `\?`, ".").Replace(regexp.QuoteMeta(c.TextOr(1, "%"))) + "$")
	c.Abort(err)
	t := report.New(c, "filename STRING, isDir BOOL, fileSize LONG, lastAccessed TIMESTAMP, lastModified TIMESTAMP")
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !pattern.MatchString(entry.Name()) { // it may have just been deleted
			continue
		}
		size := info.Size()
		if info.IsDir() {
			size = 0
		}
		t.Add(value.NewString(entry.Name()), value.NewBool(info.IsDir()), value.NewLong(size), value.Null(), report.Time(info.ModTime()))
	}
	return t.Value(), nil
}

// isDatabasePath reports whether name is the path of a database or partition, which is not a file system path.
func isDatabasePath(c *interp.Call, name string) bool {
	return slices.ContainsFunc([]string{"existsDatabase", "existsPartition"}, func(functionName string) bool {
		function, known := c.LookupFunction(functionName)
		if !known {
			return false
		}
		found, err := c.Call(function, value.NewString(name))
		c.Abort(err)
		return found.Long() == 1
	})
}

func exists(c *interp.Call) (value.Value, error) {
	names := c.Texts(0)
	found := value.OfBools(len(names), func(i int) bool {
		if strings.HasPrefix(names[i], "dfs://") {
			return isDatabasePath(c, names[i])
		}
		path, err := c.Session.Host.ResolvePath(names[i])
		c.Abort(err)
		_, err = path.Stat()
		return err == nil
	})
	if c.Arg(0).IsScalar() {
		return found.At(0), nil
	}
	return found.Value(), nil
}

func mkdir(c *interp.Call) (value.Value, error) {
	return value.Null(), wrapFileError(c.Text(0), readPathArg(c, 0).MkdirAll(0o777))
}

func rm(c *interp.Call) (value.Value, error) {
	path := readPathArg(c, 0)
	if info, err := path.Lstat(); err == nil && info.IsDir() {
		return value.Null(), wrapFileError(c.Text(0), errors.New("is a directory; use rmdir"))
	}
	return value.Null(), wrapFileError(c.Text(0), path.Remove())
}

func rmdir(c *interp.Call) (value.Value, error) {
	path, recursive, keepRoot := readPathArg(c, 0), c.BoolOr(1, false), c.BoolOr(2, false)
	info, err := path.Lstat()
	switch {
	case err != nil:
	case !info.IsDir():
		err = errors.New("not a directory; use rm")
	case keepRoot && !recursive:
		err = errors.New("keepRootDir requires recursive=true")
	case keepRoot:
		var entries []os.DirEntry
		entries, err = path.ReadDir()
		for _, entry := range entries {
			err = errors.Join(err, path.Join(entry.Name()).RemoveAll())
		}
	case recursive:
		err = path.RemoveAll()
	default:
		err = path.Remove()
	}
	return value.Null(), wrapFileError(c.Text(0), err)
}
