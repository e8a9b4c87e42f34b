package main

import "github.com/dosh-db/dosh/stream/store"

type backupCommand struct {
	To string `arg:"" name:"dir" help:"The destination directory, which must be new or empty."`
}

func (c *backupCommand) Run(flags *cli) error {
	return store.CopyDataDirectory(flags.buildOptions("").Dir, c.To)
}

type restoreCommand struct {
	From string `arg:"" name:"dir" help:"A directory that backup created."`
}

func (c *restoreCommand) Run(flags *cli) error {
	return store.CopyDataDirectory(c.From, flags.buildOptions("").Dir)
}
