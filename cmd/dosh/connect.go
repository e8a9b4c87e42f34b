package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/console"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/repl/server/client"
)

// connectFlags make the console and the script runner use a server.
type connectFlags struct {
	Connect string `help:"Run on the server at HOST:PORT or tls://HOST:PORT. The password is $DOSH_PASSWORD, or is prompted for." placeholder:"ADDR"`
	TLSCA   string `name:"tls-ca" help:"With --connect, trust the PEM certificates in this file instead of the system's." placeholder:"FILE"`
}

func (c *connectFlags) runScript(ctx context.Context, flags *cli, script repl.Script) error {
	if len(script.Args) > 0 {
		return errors.New("a script on a server takes no arguments")
	}
	options, err := c.buildClientOptions(flags)
	if err != nil {
		return err
	}
	return client.RunScript(ctx, options, script.Source, script.Follow, display.NewScreen(os.Stdout))
}

func (c *connectFlags) runConsole(flags *cli) error {
	options, err := c.buildClientOptions(flags)
	if err != nil {
		return err
	}
	ctx := newSignalContext(syscall.SIGTERM, syscall.SIGHUP)
	return console.Run(ctx, func(out, _ io.Writer) (console.Backend, error) {
		screen, _ := out.(*display.Screen) // the console's writer is its screen
		return client.OpenConsole(ctx, options, screen)
	})
}

func (c *connectFlags) buildClientOptions(flags *cli) (options client.Options, err error) {
	if flags.Memory || len(flags.Modules) > 0 {
		return options, errors.New("--memory and --modules cannot be used with --connect; pass them to the server")
	}
	if flags.MemoryLimit != 0 {
		return options, errors.New("--memory-limit cannot be used with --connect; pass it to the server")
	}
	if options.Address = c.Connect; c.TLSCA != "" {
		if options.TLS, err = loadRootCertificates(c.TLSCA); err != nil {
			return options, err
		}
		options.Address = "tls://" + strings.TrimPrefix(c.Connect, "tls://")
	}
	if options.Password = os.Getenv(passwordVariable); options.Password == "" {
		options.Password, err = promptPassword()
	}
	return options, err
}

func loadRootCertificates(path string) (*tls.Config, error) {
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s contains no PEM certificate", path)
	}
	return config, nil
}

func promptPassword() (string, error) {
	if !display.IsTerminal(os.Stdin) {
		return "", fmt.Errorf("set %s to the server's password", passwordVariable)
	}
	// In raw mode Ctrl-C is ordinary input, so it cannot exit with echo disabled.
	savedState, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	password, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword("Password of " + auth.User + ": ")
	if errors.Is(err, io.EOF) {
		err = errors.New("no password was given")
	}
	return password, errors.Join(err, term.Restore(int(os.Stdin.Fd()), savedState))
}
