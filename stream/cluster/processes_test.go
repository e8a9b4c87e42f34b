//go:build unix

package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/repl/server/client"
)

// natsConfigVariable makes the test binary a NATS server with the configuration file that it names.
const natsConfigVariable = "DOSH_TEST_AS_NATS"

const password = "a test's password"

var syncInterval = flag.String("sync-interval", "2m", "the sync_interval of the NATS nodes")

var binaryDir string

func TestMain(m *testing.M) {
	if file := os.Getenv(natsConfigVariable); file != "" {
		runNATS(file)
	}
	var err error
	if binaryDir, err = os.MkdirTemp("", "dosh-cluster-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

func runNATS(file string) {
	options, err := server.ProcessConfigFile(file)
	if err != nil {
		panic(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		panic(err)
	}
	s.ConfigureLogger()
	s.Start()
	_, _ = io.Copy(io.Discard, os.Stdin) // stdin is closed when the test process exits, for any reason
	os.Exit(0)
}

var buildDosh = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binaryDir, "github.com/dosh-db/dosh/cmd/dosh").CombinedOutput()
})

type process struct {
	*exec.Cmd
	output *testutil.Buffer
}

func startProcess(t testing.TB, name string, cmd *exec.Cmd, variables ...string) process {
	p := process{cmd, &testutil.Buffer{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("output of %s:\n%s", name, p.output)
		}
	})
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), variables...), p.output, p.output
	_, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.kill)
	return p
}

func (p process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// testCluster is three NATS nodes and some workers, each a process of its own.
type testCluster struct {
	t       testing.TB
	urls    string
	nodes   map[string]process
	workers map[string]*workerProcess
}

type workerProcess struct {
	scripts
	process process
	dir     string
}

// findFreeAddresses finds ports below those that the system assigns to connections and to other tests.
func findFreeAddresses(n int) (addresses []string) {
	for len(addresses) < n {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+(int64(os.Getpid())*97+triedPortCount.Add(1))%20000)
		if l, err := net.Listen("tcp", address); err == nil && l.Close() == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

var triedPortCount atomic.Int64

func startCluster(t testing.TB, workers ...string) *testCluster {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	addresses := findFreeAddresses(6)
	s := &testCluster{t: t, urls: "nats://" + strings.Join(addresses[:3], ",nats://"), nodes: map[string]process{}, workers: map[string]*workerProcess{}}
	for i := range 3 {
		name, dir := fmt.Sprint("n", i), t.TempDir()
		config := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream { store_dir: %q, sync_interval: %q }\ncluster { name: dosh, listen: %q, routes: [\"nats://%s\"] }\n",
			name, addresses[i], dir, *syncInterval, addresses[3+i], strings.Join(addresses[3:], `", "nats://`))
		file := filepath.Join(dir, "nats.conf")
		if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		s.nodes[name] = startProcess(t, name, exec.Command(self), natsConfigVariable+"="+file)
	}
	for _, node := range s.nodes {
		testutil.WaitUntil(t, "NATS listens", func() bool { return strings.Contains(node.output.String(), "Server is ready") })
	}
	for _, name := range workers {
		s.startWorker(name, t.TempDir())
	}
	for _, w := range s.workers {
		w.waitUntilTrue(fmt.Sprint("getClusterWorkers().size() == ", len(workers)))
	}
	return s
}

func (s *testCluster) startWorker(name, dir string, flags ...string) *workerProcess {
	if output, err := buildDosh(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
	cmd := exec.Command(filepath.Join(binaryDir, "dosh"), "serve", "--listen", "127.0.0.1:0", "--data", dir, "--cluster", s.urls, "--name", name)
	cmd.Args = append(cmd.Args, flags...)
	w := &workerProcess{process: startProcess(s.t, name, cmd, "DOSH_PASSWORD="+password), dir: dir}
	var match []string
	testutil.WaitUntil(s.t, name+" serves", func() bool {
		match = regexp.MustCompile(`--connect (\S+)\n`).FindStringSubmatch(w.process.output.String())
		return match != nil
	})
	conn, err := client.Dial(s.t.Context(), client.Options{Address: match[1], Password: password})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(conn.Close)
	w.scripts, s.workers[name] = scripts{doshtest.Scripts{T: s.t, Evaluate: conn.Run}}, w
	return w
}

// findLeader returns the name of the NATS node that leads the cluster's stream.
func (s *testCluster) findLeader() (name string) {
	conn, err := nats.Connect(s.urls)
	if err != nil {
		s.t.Fatal(err)
	}
	defer conn.Close()
	js, _ := jetstream.New(conn)
	testutil.WaitUntil(s.t, "the stream has a leader", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		defer cancel()
		if stream, err := js.Stream(ctx, "DOSH"); err == nil && len(stream.CachedInfo().Cluster.Replicas) == 2 {
			name = stream.CachedInfo().Cluster.Leader
		}
		return name != ""
	})
	return name
}
