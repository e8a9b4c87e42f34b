package kafka_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
)

// formatRelayScript returns a script that submits a graph from the topic in to the topic out, with the same options at both ends.
func formatRelayScript(options string) string {
	return `g = createStreamGraph("g")
g.kafkaSource("numbers", BROKERS, "in", ["x"], [INT], "csv", ` + options + `).kafkaSink(BROKERS, "out", "csv", ` + options + `)
g.submit()
`
}

// createMutualTLS creates cert.pem and key.pem in dir, and returns a configuration for both client and server.
func createMutualTLS(t *testing.T, dir string) *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	testutil.RequireNoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testutil.RequireNoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testutil.RequireNoError(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, "cert.pem"), certPEM, 0o600))
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certPEM)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: private}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

func TestKafkaTLS(t *testing.T) {
	t.Parallel()
	files := t.TempDir()
	settings := createMutualTLS(t, files)
	f := newFakeCluster(t, kfake.TLS(settings)).openRuntime(core.Options{FileRoot: files})
	f.securityOptions = []kgo.Opt{kgo.DialTLSConfig(settings)}
	f.sendPayloads(0, "1")
	f.AssertError(formatRelayScript(`caFile="../cert.pem"`), "outside the root directory")
	f.AssertError(formatRelayScript(`caFile="key.pem"`), "no PEM certificate")
	f.Run(formatRelayScript(`tls=true`))
	f.waitForStatus("error", "certificate signed by unknown authority")
	f.Run(formatRelayScript(`caFile="cert.pem", certFile="cert.pem", keyFile="key.pem"`) + `waitStreamGraph("g")`)
	f.assertOutput("1")

	f.Options.DenyFiles = true
	f.restartRuntime()
	f.waitForStatus("error", "file access is turned off")
}

func TestKafkaSASL(t *testing.T) {
	const user, password, wrongPassword = "user-4f1c", "secret-9b27", "secret-e3d0"
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			f := newFakeCluster(t, kfake.EnableSASL(), kfake.Superuser(mechanism, user, password), kfake.Superuser("PLAIN", "test", "test")).openRuntime(core.Options{})
			f.securityOptions = []kgo.Opt{kgo.SASL(plain.Auth{User: "test", Pass: "test"}.AsMechanism())}
			f.sendPayloads(0, "1")
			script := formatRelayScript(`tls=false, sasl="` + mechanism + `", credentials="FEED", timeout=2`)
			f.AssertError(script, "DOSH_KAFKA_FEED_PASSWORD")

			t.Setenv("DOSH_KAFKA_FEED_USER", user)
			t.Setenv("DOSH_KAFKA_FEED_PASSWORD", wrongPassword)
			f.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
				response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
				response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(user+" cannot log in with "+wrongPassword)
				return response, nil, true
			})
			f.Run(script)
			testutil.WaitUntil(t, "the rejection is logged", func() bool { return strings.Contains(f.Log.String(), "rejected the credentials") })
			f.waitForStatus("error", "")
			t.Setenv("DOSH_KAFKA_FEED_PASSWORD", password)
			f.waitUntilCaughtUp()
			f.assertOutput("1")

			f.closeRuntime()
			stored := []byte(f.Log.String())
			testutil.RequireNoError(t, filepath.WalkDir(f.Options.Dir, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := os.ReadFile(path)
				stored = append(stored, data...)
				return err
			}))
			if !bytes.Contains(stored, []byte("kafka://")) || bytes.Contains(stored, []byte(user)) || bytes.Contains(stored, []byte("secret-")) {
				t.Fatal("the log and the data directory must contain the address, and no credentials")
			}
		})
	}
}

func TestKafkaDenyNetwork(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	f.Run(formatRelayScript("timeout=10") + `waitStreamGraph("g"); stopStreamGraph("g");` + formatAppendScript("1"))
	f.Options.DenyNetwork = true
	f.restartRuntime()
	requests := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Observe: true, Count: -1})
	f.AssertError(formatSourceScript(""), "network access is turned off")
	f.AssertError(formatSinkScript("out", ""), "network access is turned off")
	f.Run(`startStreamGraph("g")`)
	f.waitForStatus("error", "network access is turned off")
	f.AssertError(`waitStreamGraph("g")`, "network access is turned off")
	if requests.Hits() > 0 {
		t.Fatal("expected no request to the brokers")
	}
	f.assertOutput()
}

func TestKafkaInvalidArgumentsAreRejected(t *testing.T) {
	t.Parallel()
	f := newFakeCluster(t).openRuntime(core.Options{})
	for script, expected := range map[string]string{
		`g.kafkaSource("t", "me:pw@127.0.0.1:1", "in", ["x"], [INT])`:       "no scheme, user or password",
		`g.kafkaSource("t", "", "in", ["x"], [INT])`:                        "at least one",
		`g.kafkaSource("t", BROKERS, "a b", ["x"], [INT])`:                  "a topic has",
		`g.kafkaSource("t", BROKERS, "in", ["x"], [ANY])`:                   "ANY",
		`g.kafkaSource("t", BROKERS, "in", ["x"], [ANY], "csv")`:            "ANY",
		`g.kafkaSource("t", BROKERS, "in", ["x"], [INT], "avro")`:           "format",
		`g.kafkaSource("t", BROKERS, "in", ["x"], [INT], "csv", "\"")`:      "delimiter",
		`s.kafkaSink(BROKERS, "out", delimiter=";")`:                        "delimiter needs",
		`s.kafkaSink(BROKERS, "out", keyColumn="y")`:                        "keyColumn",
		`s.kafkaSink(BROKERS, "out", sasl="plain", credentials="me:pw")`:    "upper-case NAME",
		`s.kafkaSink(BROKERS, "out", certFile="a.pem")`:                     "given together",
		`s.kafkaSink(BROKERS, "out"); s.kafkaSink(BROKERS, "out", "csv")`:   "used twice",
		`s.sink("kafka://127.0.0.1:1/out")`:                                 "use kafkaSink",
		`g.source("u", ["x"], [ANY]).kafkaSink(BROKERS, "out")`:             "ANY",
		`for (t in ["in", "out"]) g.kafkaSource("t", BROKERS, t, "x", INT)`: "used twice",
	} {
		f.AssertError(`g = createStreamGraph("g"); s = g.source("s", ["x"], [INT]); `+script+`; g.submit()`, expected)
	}
}
