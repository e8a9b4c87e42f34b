package web

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestPage runs testdata/page.test.mjs, which drives the page in headless Chromium. DOSH_SCREENSHOTS names a directory
// for screenshots.
func TestPage(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("skipped: the page's test needs Node, which is not installed")
	}
	if _, err := os.Stat("../server/testdata/node/node_modules/playwright-core"); err != nil {
		t.Skip("skipped: the page's test needs playwright-core; run npm install in repl/server/testdata/node")
	}
	browser := findChromium()
	if browser == "" {
		t.Skip("skipped: the page's test needs Chromium, on PATH or named by DOSH_CHROMIUM")
	}
	f := startMarketServer(t)
	node := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "testdata/page.test.mjs")
	node.Env = append(os.Environ(), "DOSH_URL="+f.url, "DOSH_PASSWORD="+password, "DOSH_CHROMIUM="+browser)
	var output strings.Builder
	node.Stdout = &output
	requests, _ := node.StderrPipe() // it fails only on a command that has started
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		if lines.Text() == "stop the server" {
			f.stop()
		} else {
			t.Log(lines.Text())
		}
	}
	if err := node.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	t.Log(&output)
}

func findChromium() string {
	for _, name := range []string{os.Getenv("DOSH_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}
