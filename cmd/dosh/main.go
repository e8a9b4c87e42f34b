// Command dosh runs DolphinDB-style scripts and durable stream graphs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/repl/server"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/logging"
)

// cli is the command line. Each command has its own file. Kong derives flag names from the field names.
type cli struct {
	Data        string           `help:"The data directory, created with the first durable object (default: ./dosh-data)." env:"DOSH_DATA" placeholder:"DIR"`
	Memory      bool             `help:"Keep nothing on disk."`
	MemoryLimit byteSize         `help:"The heap size, such as 4GiB, at which scripts get an error and graphs pause (default: from the machine, cgroup and rlimits)." placeholder:"SIZE"`
	Modules     []string         `help:"A module directory (default: modules/ in the script's directory)." placeholder:"DIR" sep:"none"`
	Encoding    encodingFlag     `help:"The encoding of script files and modules, such as gbk (default: UTF-8)." placeholder:"NAME"`
	Version     kong.VersionFlag `help:"Print the version."`

	Run   runCommand   `cmd:"" default:"withargs" help:"Run a script, or start the console if none is given. This is the default command."`
	Check checkCommand `cmd:"" help:"Check the syntax of scripts without running them."`
	Fmt   fmtCommand   `cmd:"" help:"Format scripts in the standard style."`
	Test  testCommand  `cmd:"" help:"Run golden files and unit-test files."`
	Serve serveCommand `cmd:"" help:"Keep the graphs running, and serve DolphinDB's clients and HTTP on one port."`

	Backup  backupCommand  `cmd:"" help:"Copy the data directory, which must not be in use."`
	Restore restoreCommand `cmd:"" help:"Restore a backup into the data directory, which must be new or empty."`
}

// encodingFlag is the value of --encoding.
type encodingFlag struct {
	interp.ScriptEncoding
	name string
}

func (f *encodingFlag) UnmarshalText(name []byte) (err error) {
	f.name = string(name)
	f.ScriptEncoding, err = interp.LookupScriptEncoding(f.name)
	return err
}

// decodeRawString keeps the bytes of an argument. Kong's own mapper replaces those that are not UTF-8.
func decodeRawString(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("string")
	if err == nil {
		target.SetString(token.String())
	}
	return err
}

// buildOptions returns the runtime options for a script in scriptDir.
func (c *cli) buildOptions(scriptDir string) core.Options {
	options := core.Options{Dir: c.Data, Memory: c.Memory, MemoryLimit: c.resolveMemoryLimit(), ModuleDirs: c.Modules,
		ScriptEncoding: c.Encoding.ScriptEncoding, Logger: logging.New(os.Stderr)}
	if c.Data == "" {
		options.Dir = "dosh-data"
	}
	if len(c.Modules) == 0 {
		options.ModuleDirs = []string{filepath.Join(scriptDir, "modules")}
	}
	return options
}

// The exit statuses. A script that a signal interrupted exits with exitSignalBase plus the signal's number, as in a shell.
const (
	exitFailure    = 1
	exitUsage      = 2
	exitSignalBase = 128
)

type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return fmt.Sprintf("signal %d (%v)", int(e.signal), e.signal) }

// shutdownTimeout is how long the process may take to exit after a signal. It exceeds the grace
// period of repl.WithGracePeriod, and matters if a graph or handler is inside a builtin with no cancellation point.
const shutdownTimeout = 9 * time.Second

// newSignalContext returns a context that the first of signals cancels. A second signal, or shutdownTimeout, kills the
// process, which loses no stored data.
func newSignalContext(signals ...os.Signal) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	caught := make(chan os.Signal, 1)
	for _, s := range signals {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // nohup must keep its effect
			signal.Notify(caught, s)
		}
	}
	go func() {
		number, _ := (<-caught).(syscall.Signal)
		signal.Stop(caught)
		cancel(signalError{number})
		time.Sleep(shutdownTimeout)
		// Standard error may be a full pipe.
		time.AfterFunc(time.Second/2, func() { os.Exit(exitSignalBase + int(number)) })
		fmt.Fprintf(os.Stderr, "dosh: shutdown timed out %v after %v; exiting without a checkpoint\n", shutdownTimeout, signalError{number})
	}()
	return ctx
}

func formatVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return "dosh " + info.Main.Version
	}
	return "dosh"
}

func main() {
	raiseMinHeapTarget()
	var flags cli
	parser := kong.Must(&flags, kong.Name("dosh"), kong.WithHyphenPrefixedParameters(true), kong.Vars{"version": formatVersion()},
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeRawString)), kong.Description("Runs DolphinDB-style .dos scripts and durable stream graphs."))
	args := os.Args[1:]
	command, err := parser.Parse(args)
	if separator := slices.Index(args, "--"); err != nil && separator > 0 {
		// Kong rejects a -- in the middle of a list, such as a script's arguments.
		if parsed, parseErr := parser.Parse(args[:separator]); parseErr == nil && len(flags.Run.Args) > 0 {
			command, err, flags.Run.Args = parsed, nil, append(flags.Run.Args, args[separator+1:]...)
		}
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "dosh: %v; see dosh --help\n", err)
		os.Exit(exitUsage)
	}
	if err = command.Run(&flags); err == nil {
		return
	}
	report := repl.FormatError(server.AddConnectHint(err, flags.buildOptions("").Dir))
	if display.IsTerminal(os.Stderr) {
		report = display.Escape(report)
	}
	fmt.Fprintln(os.Stderr, report)
	if cause, ok := errors.AsType[signalError](err); ok && errors.Is(err, interp.ErrInterrupted) {
		os.Exit(exitSignalBase + int(cause.signal))
	}
	os.Exit(exitFailure)
}
