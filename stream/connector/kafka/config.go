// Package kafka reads a graph's input from Kafka topics and writes its output
// to them, each row once.
//
// A source commits its offsets to the table that it fills. A sink stores the graph's step in a compacted topic, which
// it writes in the same transaction as the rows. In both cases the position is committed atomically with the rows.
package kafka

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// The payload formats. They are stored.
const (
	JSON = "json"
	CSV  = "csv"
)

// The SASL mechanisms. They are stored.
const (
	Plain    = "PLAIN"
	Scram256 = "SCRAM-SHA-256"
	Scram512 = "SCRAM-SHA-512"
)

// Config describes a source or a sink. Its JSON is stored and hashed in the graph's definition, so it holds no secret,
// and its field order is fixed.
type Config struct {
	Brokers []string `json:"Brokers"`
	Topic   string   `json:"Topic"`
	Format  string   `json:"Format"`
	// Delimiter separates the cells of CSV.
	Delimiter string `json:"Delimiter,omitempty"`
	// Timeout is how long a request waits for the brokers' response.
	Timeout time.Duration `json:"Timeout"`

	TLS      bool   `json:"TLS,omitempty"`
	CAFile   string `json:"CAFile,omitempty"`
	CertFile string `json:"CertFile,omitempty"`
	KeyFile  string `json:"KeyFile,omitempty"`
	SASL     string `json:"SASL,omitempty"`
	// Credentials selects the environment variables that hold the user and password.
	Credentials string `json:"Credentials,omitempty"`

	// FromLatest makes a source's first start skip the messages that the topic has then.
	FromLatest bool `json:"FromLatest,omitempty"`
	// SkipDeleted lets a source continue past messages that the broker no longer has.
	SkipDeleted bool `json:"SkipDeleted,omitempty"`
	// KeyColumn is the column that provides the keys of a sink's messages.
	KeyColumn string `json:"KeyColumn,omitempty"`
}

// scheme is stored, as the start of each address.
const scheme = "kafka"

// Address names the topic in a graph's definition and messages.
func (c *Config) Address() string {
	return scheme + "://" + strings.Join(c.Brokers, ",") + "/" + c.Topic
}

// Encode returns the configuration as a node's options.
func (c *Config) Encode() (value.Value, error) {
	if err := c.validate(); err != nil {
		return value.Null(), err
	}
	data, err := json.Marshal(c)
	return value.NewString(string(data)), err
}

// decodeConfig is the inverse of Config.Encode.
func decodeConfig(options value.Value) (*Config, error) {
	if !options.IsScalar() || options.Type() != value.String {
		return nil, errors.New("use kafkaSink to write to a topic, and kafkaSource to read one")
	}
	var c Config
	if err := json.Unmarshal([]byte(options.Text()), &c); err != nil {
		return nil, fmt.Errorf("%w: %w", value.ErrMalformed, err)
	}
	return &c, nil
}

func matchesPattern(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func (c *Config) validate() error {
	for i, broker := range c.Brokers {
		host, port, _ := net.SplitHostPort(broker)
		// The error omits broker, since a URL given by mistake may contain a password.
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || !matchesPattern(`^[\w.:%-]+$`, host) {
			return fmt.Errorf("broker %d must look like host:9092, with no scheme, user or password", i+1)
		}
	}
	switch {
	case len(c.Brokers) == 0:
		return errors.New("brokers must name at least one host:port")
	case !matchesPattern(`^[\w.-]{1,249}$`, c.Topic):
		return fmt.Errorf("a topic has 1 to 249 letters, digits, dots, _ or -, got %.60q", c.Topic)
	case c.Format != CSV && c.Delimiter != "":
		return errors.New(`delimiter needs format="csv"`)
	case !c.TLS && c.CAFile+c.CertFile+c.KeyFile != "":
		return errors.New("certificate files cannot be used with tls=false")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("certFile and keyFile must be given together")
	case c.Credentials != "" && c.SASL == "":
		return errors.New("credentials needs sasl")
	case !matchesPattern(`^[A-Z0-9_]{0,64}$`, c.Credentials):
		return errors.New("credentials must be an upper-case NAME, which selects the environment variables DOSH_KAFKA_NAME_USER and DOSH_KAFKA_NAME_PASSWORD")
	}
	return nil
}
