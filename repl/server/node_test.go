package server

import (
	"os"
	"os/exec"
	"testing"
)

func TestOfficialJavaScriptClient(t *testing.T) {
	const dir = "testdata/node"
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("skipped: DolphinDB's JavaScript client needs Node, which is not installed")
	}
	if _, err := os.Stat(dir + "/node_modules/dolphindb"); err != nil {
		t.Skip("skipped: DolphinDB's JavaScript client is not installed; run npm install --no-package-lock in repl/server/" + dir)
	}
	t.Parallel()
	f := startServer(t, Options{})
	node := exec.CommandContext(f.ctx, "node", "--test-reporter=spec", "client.test.js")
	node.Dir, node.Env = dir, append(os.Environ(), "DOSH_URL=ws://"+f.address, "DOSH_PASSWORD="+password)
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
