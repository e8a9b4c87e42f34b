//go:build unix

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// startServer starts a server on a free port, and returns its output up to the address.
func (f workDir) startServer(env string, args ...string) (server *terminal, address, output string) {
	server = f.startTerminal(env, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	output = server.waitForMatch(`--connect \S+\r\n`)
	words := strings.Fields(output)
	return server, words[len(words)-1], output
}

func (c *terminal) terminate() {
	if err := c.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		c.Fatal(err)
	}
	if err := c.cmd.Wait(); err != nil {
		c.Errorf("after SIGTERM: %v", err)
	}
}

func TestServeAndConnect(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("start.dos", totalsGraph)
	server, address, output := f.startServer("", "start.dos")
	password := regexp.MustCompile(`admin is (\S+)`).FindStringSubmatch(output)[1]
	if actual := f.runDosh("1"); actual.status != exitFailure || !strings.Contains(actual.stderr, "dosh --connect "+address) {
		t.Errorf("unexpected result of a second process: %+v", actual)
	}
	f.assertResult(commandResult{stderr: "set DOSH_PASSWORD to the server's password\n", status: exitFailure}, "1", "--connect", address)

	c := f.startTerminal("", "--connect", address)
	c.waitForMatch("Password of admin: ")
	c.sendKeys(password + "\r")
	if banner := c.waitForMatch("dosh> "); strings.Contains(banner, password) || !strings.Contains(banner, "1 running") {
		t.Errorf("unexpected banner %q", banner)
	}
	c.assertOutput("use catalog c\nexec total from orca_table.out", "[1,3]")
	c.assertOutput("zebra = 1 2\n.sum()\nzebra", "3")
	c.sendKeys("print(42); do {} while (true)\r")
	c.waitForLine("42")
	c.sendKeys(ctrlC)
	c.waitForMatch(`(?s)interrupted.*` + emptyPrompt)
	c.sendKeys("zeb\t\r")
	c.waitForLine("3")
	server.terminate()
	c.sendKeys("1\r")
	c.waitForMatch("connection to the server is lost")

	server, address, output = f.startServer("")
	if strings.Contains(output, "password") {
		t.Errorf("the second start printed %q", output)
	}
	f.writeFile("more.dos", `use catalog c; appendOrcaStreamTable("ticks", table(["a"] as sym, [4] as n))
exec total from orca_table.out
def f() { throw "no" }
f()`)
	runner := f.startTerminal("DOSH_PASSWORD="+password, "--connect", address, "more.dos")
	runner.waitForMatch(`\[1,3,7\]\r\nmore.dos:3:11: no\r\n.*\r\n.*\^\r\n  in f, called at more.dos:4:1\r\n`)
	if _ = runner.cmd.Wait(); runner.cmd.ProcessState.ExitCode() != exitFailure {
		t.Errorf("the runner ended with %v", runner.cmd.ProcessState)
	}
	server.terminate()
}

func TestServeWithTLS(t *testing.T) {
	f := newWorkDir(t)
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err != nil || keyErr != nil {
		t.Fatal(err, keyErr)
	}
	f.writeFile("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	f.writeFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	const env = "DOSH_PASSWORD=secret"
	f.startTerminal(env, "serve", "--memory", "--files", ".", "--listen", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem").waitForMatch("could read the key")
	server, address, _ := f.startServer(env, "--memory", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	f.startTerminal(env, "--connect", address, "--tls-ca", "cert.pem", "-e", "6 * 7").waitForMatch("42")
	f.startTerminal(env+"x", "--connect", address, "--tls-ca", "cert.pem", "-e", "1").waitForMatch("password is incorrect")
	f.startTerminal(env, "--connect", address, "-e", "1").waitForMatch("certificate")
	f.startTerminal(env, "--connect", strings.TrimPrefix(address, "tls://"), "-e", "1").waitForMatch("its address is " + address)
	server.terminate()
}
