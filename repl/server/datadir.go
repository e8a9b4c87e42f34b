package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/runtime/fileroot"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/store"
)

// The names of the server's files in a data directory. They are stored, and must not change.
const (
	passwordFile = "PASSWORD"
	// addressFile holds the --connect flag for the server that has locked the directory.
	addressFile = "SERVER"
)

// Open opens a runtime for a server. It creates and locks the data directory immediately, and denies scripts file
// access unless options.FileRoot is set.
func Open(options core.Options) (*core.Runtime, error) {
	if options.FileRoot == "" {
		options.DenyFiles = true
	} else if err := checkFileRoot(options); err != nil {
		return nil, err
	}
	options.Extend = func(all []interp.Builtin) []interp.Builtin { return append(all, jobBuiltins()...) }
	runtime, err := core.Open(options)
	if err != nil {
		return nil, err
	}
	dataStore, err := runtime.Streams.Store()
	if err == nil {
		err = dataStore.Create()
	}
	if err != nil {
		return nil, errors.Join(err, runtime.Close())
	}
	return runtime, nil
}

func checkFileRoot(options core.Options) error {
	if info, err := os.Stat(options.FileRoot); err != nil {
		return fmt.Errorf("the --files directory: %w", err)
	} else if !info.IsDir() {
		return fmt.Errorf("the --files path %s is not a directory", options.FileRoot)
	}
	if !options.Memory && (fileroot.Contains(options.FileRoot, options.Dir) || fileroot.Contains(options.Dir, options.FileRoot)) {
		return fmt.Errorf("the --files directory %s and the data directory %s must not overlap", options.FileRoot, options.Dir)
	}
	return nil
}

// LoadPassword returns the password whose hash is stored in the data directory dir. If there is none, it generates one
// and also returns its text.
func LoadPassword(dir string) (p *auth.Password, generated string, err error) {
	return auth.LoadPassword(filepath.Join(dir, passwordFile))
}

// WriteAddressFile records in the data directory dir the flags that connect to its server, until remove is called.
func WriteAddressFile(dir, flags string) (remove func(), err error) {
	path := filepath.Join(dir, addressFile)
	// A stale file is harmless: it is read only while the directory is locked.
	return func() { _ = os.Remove(path) }, os.WriteFile(path, []byte(flags+"\n"), 0o600)
}

// AddConnectHint appends the command for connecting to err, if err is store.ErrInUse and a server has locked dir.
func AddConnectHint(err error, dir string) error {
	if !errors.Is(err, store.ErrInUse) {
		return err
	}
	flags, readErr := os.ReadFile(filepath.Join(dir, addressFile))
	if readErr != nil {
		return err
	}
	return fmt.Errorf("%w\na server is using this directory; connect with: dosh %s", err, strings.TrimSpace(string(flags)))
}
