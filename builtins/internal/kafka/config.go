//go:build !dosh_minimal

package kafka

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/orca"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/connector/kafka"
)

const maxTimeoutSeconds = 50

func kafkaSource(c *interp.Call) (value.Value, error) {
	config := readConfig(c, 2, 6, 11)
	config.FromLatest, config.SkipDeleted = c.Choice(8, "earliest", "latest") == "latest", c.BoolOr(9, false)
	options, err := config.Encode()
	c.Abort(err)
	schema := orca.ReadSchema(c, 4)
	c.Abort(config.CheckReadable(schema))
	return orca.GraphArg(c).AddConnectorSource(c, schema, orca.ReadRetention(c, 10), config.Address(), options), nil
}

func kafkaSink(c *interp.Call) (value.Value, error) {
	config := readConfig(c, 1, 3, 6)
	config.KeyColumn = c.TextOr(5, "")
	options, err := config.Encode()
	c.Abort(err)
	return orca.StreamArg(c, 0).AddExternalSink(config.Address(), options), nil
}

// readConfig reads the arguments of both builtins, given the indexes of brokers, formatParams and connectionParams.
func readConfig(c *interp.Call, brokersIndex, formatIndex, connectionIndex int) *kafka.Config {
	if c.Session.Host.DenyNetwork {
		c.Abort(connector.ErrNetworkDenied)
	}
	config := &kafka.Config{
		Brokers: strings.FieldsFunc(strings.Join(c.Texts(brokersIndex), ","), func(r rune) bool { return r == ',' || r == ' ' }),
		Topic:   c.Text(brokersIndex + 1), Format: c.Choice(formatIndex, kafka.JSON, kafka.CSV),
		CAFile: readAbsolutePath(c, connectionIndex+1), CertFile: readAbsolutePath(c, connectionIndex+2), KeyFile: readAbsolutePath(c, connectionIndex+3),
		Credentials: c.TextOr(connectionIndex+5, ""),
	}
	if delimiter := c.Arg(formatIndex + 1); delimiter.Type() == value.Char && delimiter.IsScalar() {
		config.Delimiter = string(rune(delimiter.Long()))
	} else {
		config.Delimiter = c.TextOr(formatIndex+1, "")
	}
	if c.Has(connectionIndex + 4) {
		config.SASL = c.Choice(connectionIndex+4, kafka.Plain, kafka.Scram256, kafka.Scram512)
	}
	// Credentials are sent in plaintext only if the script sets tls=false.
	config.TLS = c.BoolOr(connectionIndex, config.SASL+config.CAFile+config.CertFile != "")
	seconds := c.IntOr(connectionIndex+6, 10)
	if seconds < 1 || seconds > maxTimeoutSeconds {
		c.Abort(c.BadArg(connectionIndex+6, "from 1 to 50 seconds"))
	}
	config.Timeout = time.Duration(seconds) * time.Second
	return config
}

// readAbsolutePath returns a path that stays valid when the graph resumes in another working directory.
func readAbsolutePath(c *interp.Call, i int) string {
	if !c.Has(i) {
		return ""
	}
	path, err := c.Session.Host.ResolvePath(c.Text(i))
	c.Abort(err)
	absolute, err := filepath.Abs(path.String())
	c.Abort(err)
	return absolute
}
