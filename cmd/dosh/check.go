package main

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
)

type checkCommand struct {
	Paths []string `arg:"" help:"Scripts, directories of .dos files, or - for standard input."`
}

func (c *checkCommand) Run(flags *cli) error {
	return repl.WalkScripts(c.Paths, flags.Encoding.ScriptEncoding, func(file repl.ScriptFile) error {
		_, err := lang.Parse(file.Source)
		return err
	})
}
