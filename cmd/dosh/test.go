package main

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/dosh-db/dosh/repl/golden"
)

type testCommand struct {
	Update   bool           `help:"Write the output of each x.dos to x.out."`
	Filter   *regexp.Regexp `name:"run" help:"Run only the files whose path matches." placeholder:"REGEX"`
	Parallel int            `help:"The number of files to run concurrently (default: one per core)." placeholder:"N"`
	Timeout  time.Duration  `help:"The timeout for each file; 0 for no limit." default:"5m"`
	JUnit    string         `name:"junit" help:"Also write the results to this file as JUnit XML." placeholder:"FILE"`
	Verbose  bool           `short:"v" help:"Also list the tests that pass."`
	Paths    []string       `arg:"" default:"." help:"Test files, or directories that contain them."`
}

func (c *testCommand) Run(flags *cli) error {
	suite := golden.Suite{
		Options: golden.Options{Update: c.Update, Timeout: c.Timeout, ModuleDirs: flags.Modules,
			ScriptEncoding: flags.Encoding.ScriptEncoding, MemoryLimit: flags.resolveMemoryLimit()},
		Filter: c.Filter, Parallel: cmp.Or(c.Parallel, runtime.GOMAXPROCS(0)), Verbose: c.Verbose,
	}
	cases, runErr := suite.Run(newSignalContext(os.Interrupt, syscall.SIGTERM), c.Paths, os.Stdout)
	if c.JUnit == "" {
		return runErr
	}
	report, err := golden.FormatJUnit(cases)
	return errors.Join(runErr, err, os.WriteFile(c.JUnit, report, 0o666))
}
