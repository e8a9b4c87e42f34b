package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/console"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/logging"
)

type runCommand struct {
	connectFlags
	Eval   *string  `short:"e" help:"Run this code instead of a file." placeholder:"CODE"`
	Follow bool     `help:"Keep the graphs running after the script, until a signal."`
	File   string   `arg:"" optional:"" help:"The script, or - for standard input."`
	Args   []string `arg:"" optional:"" help:"The arguments that scriptArgs() returns. Put -- before any that starts with a dash."`
}

func (c *runCommand) Run(flags *cli) (err error) {
	script, dir := repl.Script{Args: c.Args, Follow: c.Follow, Log: os.Stderr}, "."
	var file repl.ScriptFile
	switch {
	case c.Eval != nil:
		if script.Source = (&lang.Source{Name: "-e", Text: *c.Eval}); c.File != "" {
			script.Args = append([]string{c.File}, c.Args...)
		}
	case c.File != "":
		dir = filepath.Dir(c.File)
		file, err = repl.ReadScript(c.File, flags.Encoding.ScriptEncoding)
		script.Source = file.Source
	case !display.IsTerminal(os.Stdin):
		file, err = repl.ReadScript(repl.Stdin, flags.Encoding.ScriptEncoding)
		script.Source = file.Source
	case c.Follow:
		script.Source = &lang.Source{}
	case c.Connect == "":
		return runConsole(flags)
	}
	if err != nil {
		return err
	}
	if c.Connect != "" && flags.Encoding.name != "" && file.Source == nil {
		return errors.New("with --connect, --encoding applies only to a script file or standard input; for modules, pass it to the server")
	}
	if script.Source == nil {
		return c.runConsole(flags)
	}
	ctx := newSignalContext(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if c.Connect != "" {
		return c.runScript(ctx, flags, script)
	}
	script.Stdin = os.Stdin
	return script.Run(ctx, flags.buildOptions(dir), os.Stdout)
}

func runConsole(flags *cli) error {
	return console.Run(newSignalContext(syscall.SIGTERM, syscall.SIGHUP), func(out, log io.Writer) (console.Backend, error) {
		options := flags.buildOptions(".")
		options.Logger = logging.New(log)
		return repl.Open(options, out)
	})
}
