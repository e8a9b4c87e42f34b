package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/server"
	"github.com/dosh-db/dosh/repl/server/auth"
	"github.com/dosh-db/dosh/repl/web"
	"github.com/dosh-db/dosh/runtime/fileroot"
	"github.com/dosh-db/dosh/stream"
)

// passwordVariable is the only way to give a password, since other users can read a command line.
const passwordVariable = "DOSH_PASSWORD"

type serveCommand struct {
	Listen         string   `help:"The address to listen on." default:"127.0.0.1:8848" placeholder:"ADDR"`
	Files          string   `help:"The directory in which scripts may read and write files (default: none)." placeholder:"DIR"`
	TLSCert        string   `name:"tls-cert" help:"A PEM certificate chain, with which all connections use TLS." and:"tls" placeholder:"FILE"`
	TLSKey         string   `name:"tls-key" help:"The certificate's PEM private key." and:"tls" placeholder:"FILE"`
	Insecure       bool     `help:"Allow a non-loopback address without TLS."`
	AllowHost      []string `help:"A host name to accept from HTTP and WebSocket clients." placeholder:"NAME"`
	AllowOrigin    []string `help:"An additional origin whose pages may connect, such as https://example.com." placeholder:"ORIGIN"`
	MaxRequest     uint16   `help:"The maximum request size of the client protocol, in MiB." default:"256" placeholder:"MIB"`
	Cluster        string   `help:"Run as a worker of the cluster on these NATS servers." env:"DOSH_CLUSTER" placeholder:"URL,..."`
	Name           string   `help:"The worker's name in the cluster (default: the host name and the port)." placeholder:"NAME"`
	RestoreCluster bool     `help:"If JetStream has lost the cluster's data, restore it from this worker's replica."`
	Script         string   `arg:"" optional:"" help:"A script to run before any client is served."`
}

func (c *serveCommand) Run(flags *cli) (err error) {
	ctx := newSignalContext(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	guard := &auth.Guard{Hosts: c.AllowHost, Origins: c.AllowOrigin}
	listener, err := c.openListener(guard)
	if err != nil {
		return err
	}
	defer listener.Close()

	options := flags.buildOptions(filepath.Dir(c.Script))
	options.FileRoot, options.Output = c.Files, os.Stdout
	options.Cluster = stream.ClusterOptions{URL: c.Cluster, Name: cmp.Or(c.Name, defaultWorkerName(listener)), Restore: c.RestoreCluster}
	runtime, err := server.Open(options)
	if err != nil {
		return err
	}
	defer func() {
		closeCtx, cancel := repl.WithGracePeriod(ctx)
		defer cancel()
		err = errors.Join(err, runtime.Shutdown(closeCtx))
	}()
	if guard.Password, err = resolvePassword(options); err != nil {
		return err
	}
	if c.Script != "" {
		if _, err := runtime.EvalFile(ctx, c.Script); err != nil {
			return err
		}
	}
	serveCtx, stop := context.WithCancel(ctx)
	defer stop()
	// A worker that can no longer follow the cluster log exits, and Shutdown returns the reason.
	if worker, err := runtime.Streams.Cluster(); err == nil {
		context.AfterFunc(worker.Context(), stop)
	}
	return c.serveClients(serveCtx, listener, runtime, options, guard)
}

func defaultWorkerName(listener net.Listener) string {
	host, _ := os.Hostname() // on failure, the port alone is the name
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return host + ":" + port
}

// openListener opens the port, and adds the server's host names to guard.
func (c *serveCommand) openListener(guard *auth.Guard) (net.Listener, error) {
	var config *tls.Config
	if c.TLSCert != "" {
		if c.Files != "" && fileroot.Contains(c.Files, c.TLSKey) {
			return nil, fmt.Errorf("scripts could read the key %s; move it out of %s", c.TLSKey, c.Files)
		}
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("the TLS certificate: %w", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{certificate}}
		guard.TLS, guard.Hosts = true, append(guard.Hosts, certificate.Leaf.DNSNames...)
	}
	if name, _, _ := net.SplitHostPort(c.Listen); name != "" {
		guard.Hosts = append(guard.Hosts, name)
	}
	return server.Listen(c.Listen, config, c.Insecure)
}

func (c *serveCommand) serveClients(ctx context.Context, listener net.Listener, runtime *core.Runtime, options core.Options, guard *auth.Guard) error {
	address, scheme := listener.Addr().String(), "http://"
	connectFlag := "--connect " + address
	if guard.TLS {
		connectFlag, scheme = "--connect tls://"+address, "https://"
	}
	if !options.Memory {
		removeAddressFile, err := server.WriteAddressFile(options.Dir, connectFlag)
		if err != nil {
			return err
		}
		defer removeAddressFile()
	}
	fmt.Fprintf(os.Stderr, "dosh is serving %s%s; for a console: dosh %s\n", scheme, address, connectFlag)
	server.Serve(ctx, listener, runtime, server.Options{Guard: guard, Web: web.New(runtime, guard), MaxRequest: int64(c.MaxRequest) << 20})
	return nil
}

// resolvePassword returns the server's password, and prints it if it was just generated.
func resolvePassword(options core.Options) (p *auth.Password, err error) {
	var generated string
	switch text, isSet := os.LookupEnv(passwordVariable); {
	case isSet && text == "":
		return nil, fmt.Errorf("%s is empty; set it to a password, or unset it to generate one", passwordVariable)
	case isSet:
		return auth.NewPassword(text), nil
	case options.Memory:
		generated = auth.GeneratePassword()
		p = auth.NewPassword(generated)
	default:
		p, generated, err = server.LoadPassword(options.Dir)
	}
	if err == nil && generated != "" {
		fmt.Fprintf(os.Stderr, "The password of %s is %s\nKeep it: it will not be shown again.\n", auth.User, generated)
	}
	return p, err
}
