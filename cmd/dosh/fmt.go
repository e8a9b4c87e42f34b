package main

import (
	"bytes"
	"fmt"
	"os"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
)

type fmtCommand struct {
	Check bool     `help:"Change nothing; list the unformatted scripts, and fail if there are any."`
	Paths []string `arg:"" help:"Scripts or directories of .dos files to rewrite, or - to format standard input to standard output."`
}

func (c *fmtCommand) Run(flags *cli) error {
	return repl.WalkScripts(c.Paths, flags.Encoding.ScriptEncoding, func(file repl.ScriptFile) error {
		text, err := lang.Format(file.Source)
		if err != nil {
			return err
		}
		formatted, err := flags.Encoding.EncodeLike(file.Data, text)
		switch isChanged := !bytes.Equal(formatted, file.Data); {
		case err != nil:
			err = fmt.Errorf("%s cannot be written in its encoding: %w", file.Source.Name, err)
		case c.Check && isChanged:
			err = fmt.Errorf("%s: not formatted", file.Source.Name)
		case !c.Check && file.Path == repl.Stdin:
			_, err = os.Stdout.Write(formatted)
		case isChanged:
			err = repl.ReplaceFile(file.Path, formatted)
		}
		return err
	})
}
