package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/dosh-db/dosh/stream/connector"
)

// Connector is the connector for addresses that start with kafka://.
type Connector struct{}

// Scheme implements connector.Connector.
func (Connector) Scheme() string { return scheme }

// dialer creates clients for the brokers of a Config.
type dialer struct {
	*Config
	securityOptions []kgo.Opt
	password        string
}

// newDialer reads the certificates and credentials. It does not connect.
func newDialer(node connector.Config) (*dialer, error) {
	config, err := decodeConfig(node.Options)
	if err != nil {
		return nil, err
	}
	if node.DenyNetwork {
		return nil, connector.ErrNetworkDenied
	}
	c := &dialer{Config: config}
	if c.TLS {
		settings, err := c.loadTLSConfig(node.ReadFile)
		if err != nil {
			return nil, err
		}
		c.securityOptions = append(c.securityOptions, kgo.DialTLSConfig(settings))
	}
	if c.SASL != "" {
		user, password := os.Getenv(c.formatEnvName("USER")), os.Getenv(c.formatEnvName("PASSWORD"))
		if user == "" || password == "" {
			return nil, fmt.Errorf("sasl needs the environment variables %s and %s", c.formatEnvName("USER"), c.formatEnvName("PASSWORD"))
		}
		c.securityOptions, c.password = append(c.securityOptions, kgo.SASL(newSASLMechanism(c.SASL, user, password))), password
	}
	return c, nil
}

// formatEnvName returns the name of an environment variable. The fixed prefix keeps a script from sending any other
// secret of the process to a broker of its choice.
func (c *Config) formatEnvName(suffix string) string {
	if c.Credentials != "" {
		suffix = c.Credentials + "_" + suffix
	}
	return "DOSH_KAFKA_" + suffix
}

func newSASLMechanism(name, user, password string) sasl.Mechanism {
	switch name {
	case Scram256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case Scram512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	default:
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	}
}

func (c *Config) loadTLSConfig(readFile func(string) ([]byte, error)) (*tls.Config, error) {
	var readErr error
	read := func(name string) []byte {
		data, err := readFile(name)
		readErr = cmp.Or(readErr, err)
		return data
	}
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(read(c.CAFile)) && readErr == nil {
			return nil, fmt.Errorf("%s contains no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile != "" {
		pair, err := tls.X509KeyPair(read(c.CertFile), read(c.KeyFile))
		if err != nil && readErr == nil {
			return nil, fmt.Errorf("%s and %s: %w", c.CertFile, c.KeyFile, err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, readErr
}

// newClient returns a client with short timeouts: the graph does the long retries, and reports them in its status.
func (c *dialer) newClient(extraOptions ...kgo.Opt) (*kgo.Client, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.ClientID("dosh"), kgo.DisableClientMetrics(),
		kgo.DialTimeout(c.Timeout), kgo.RequestTimeoutOverhead(c.Timeout), kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryTimeout(c.Timeout / 4),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(min(tries, 10)) * 25 * time.Millisecond }),
	}
	return kgo.NewClient(append(append(options, c.securityOptions...), extraOptions...)...)
}

func (c *dialer) newTimeoutError() error {
	return fmt.Errorf("the brokers did not respond within %v", c.Timeout)
}

// withTimeout runs an exchange with the brokers under Config.Timeout.
func (c *dialer) withTimeout(ctx context.Context, exchange func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, c.newTimeoutError())
	defer cancel()
	err := exchange(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// redactError removes credentials from err, since a broker's message may repeat them.
func (c *dialer) redactError(err error) error {
	switch {
	case err == nil || c.SASL == "":
		return err
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fmt.Errorf("the broker rejected the credentials in %s and %s", c.formatEnvName("USER"), c.formatEnvName("PASSWORD"))
	case strings.Contains(err.Error(), c.password):
		return &redactedError{err, strings.ReplaceAll(err.Error(), c.password, "***")}
	}
	return err
}

type redactedError struct {
	cause error
	text  string
}

func (e *redactedError) Error() string { return e.text }

func (e *redactedError) Is(target error) bool { return errors.Is(e.cause, target) }
