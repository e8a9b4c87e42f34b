package jobs

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// NodeAlias is the name of the one node.
const NodeAlias = "local"

func nodeBuiltins(homeDirectory string) []interp.Builtin {
	makePathFunc := func(get func() (string, error)) func(*interp.Call) (value.Value, error) {
		return func(*interp.Call) (value.Value, error) {
			s, err := get()
			return value.NewString(filepath.ToSlash(s)), err
		}
	}
	return []interp.Builtin{
		{Name: "writeLog", Params: "X1, [args...]", Doc: "Write each argument to the log, as a line.",
			Fn:     func(c *interp.Call) (value.Value, error) { return writeLines(c, "INFO", c.Args) },
			Traits: interp.Elementwise | interp.Opaque, Returns: types.NullResult},
		{Name: "writeLogLevel", Params: "level, X1, [args...]", Fn: writeLogLevel, Doc: "As writeLog, at the level DEBUG, INFO, WARNING or ERROR.",
			Traits: interp.Elementwise | interp.Opaque, Returns: types.NullResult},
		{Name: "getHomeDir", Traits: interp.Effect, Doc: "The directory that scripts are confined to, or else the parent of the data directory.",
			Returns: types.ScalarResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				directory, err := filepath.Abs(cmp.Or(c.Session.Host.FileRoot, homeDirectory))
				return value.NewString(filepath.ToSlash(directory)), err
			}},
		{Name: "getWorkDir", Traits: interp.Effect, Fn: makePathFunc(os.Getwd), Doc: "The process's working directory.", Returns: types.ScalarResult(value.String)},
		{Name: "getOS", Fn: makePathFunc(func() (string, error) { return runtime.GOOS, nil }), Doc: `The operating system, such as "linux".`,
			Traits: interp.Elementwise | interp.Opaque, Returns: types.ScalarResult(value.String)},
		{Name: "getNodeAlias", Fn: makePathFunc(func() (string, error) { return NodeAlias, nil }), Doc: "The name of this node.",
			Traits: interp.Elementwise | interp.Opaque, Returns: types.ScalarResult(value.String)},
		{Name: "mem", Params: "[freeUnusedBlocks=false]", Traits: interp.Effect, Fn: mem, Doc: "The bytes that the heap holds, and how many of them are free.",
			Returns: types.FormResult(types.Dict, types.Unknown)},
		{Name: "memSize", Params: "obj", Doc: "An estimate of the bytes that a value holds.",
			Fn:     func(c *interp.Call) (value.Value, error) { return value.NewLong(value.Bytes(c.Arg(0))), nil },
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.Long)},
		{Name: "clearAllCache", Doc: "Return unused memory to the operating system.",
			Fn:     func(*interp.Call) (value.Value, error) { debug.FreeOSMemory(); return value.Null(), nil },
			Traits: interp.Elementwise | interp.Opaque, Returns: types.NullResult},
		{Name: "clearCachedModules", Traits: interp.Effect, Doc: "Make the next use of a module read its file again.",
			Fn: func(c *interp.Call) (value.Value, error) { c.Session.ClearModuleCache(); return value.Null(), nil }, Returns: types.NullResult},
	}
}

func writeLines(c *interp.Call, level string, lines []value.Value) (value.Value, error) {
	for _, line := range lines {
		// The indent prevents a script's text from being mistaken for a separate log entry.
		c.Log("<" + level + "> :" + strings.ReplaceAll(value.ScalarText(line), "\n", "\n  "))
	}
	return value.Null(), nil
}

func writeLogLevel(c *interp.Call) (value.Value, error) {
	levels := []string{"DEBUG", "INFO", "WARNING", "ERROR"}
	level := c.Int(0)
	if level < 0 || level >= len(levels) {
		return value.Null(), c.BadArg(0, "DEBUG, INFO, WARNING or ERROR")
	}
	return writeLines(c, levels[level], c.Args[1:])
}

func mem(c *interp.Call) (value.Value, error) {
	if c.DoubleOr(0, 0) > 0 {
		debug.FreeOSMemory()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	heapBytes := int64(stats.HeapSys - stats.HeapReleased)
	d, err := value.DictOf(value.OfStrings(value.String, []string{"freeBytes", "allocatedBytes"}),
		value.Of(value.Long, []int64{heapBytes - int64(stats.HeapAlloc), heapBytes}))
	return d.Value(), err
}
