package main

import (
	"bufio"
	_ "embed"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
)

var (
	kills    = flag.Int("kills", 14, "how many times TestKilledAtAnyMoment kills the command")
	killSeed = flag.Uint64("kill-seed", 1, "the seed for the actions and kill times of TestKilledAtAnyMoment")
)

//go:embed testdata/kill_workload.dos
var workloadScript string

// phases are those that the script logs, preceded by "open", which lasts until its first log line.
var phases = []string{"open", "append", "large-append", "checkpoint", "savepoint", "start", "upgrade", "close"}

// killsPerDirectory keeps the tables small enough to compare quickly.
const killsPerDirectory = 10

func TestKilledAtAnyMoment(t *testing.T) {
	t.Parallel()
	random, killsByPhase := rand.New(rand.NewPCG(*killSeed, 0)), map[string]int{}
	for done := 0; done < *kills && !t.Failed(); {
		t.Run(strconv.Itoa(done), func(t *testing.T) {
			f := workDir{t, t.TempDir()}
			f.writeFile("kill_workload.dos", workloadScript)
			acknowledged := 0
			for last := min(done+killsPerDirectory, *kills); done < last && !t.Failed(); {
				phase, rows, killed := f.killDuringPhase(phases[random.IntN(len(phases))], random)
				if acknowledged = max(acknowledged, rows); killed {
					killsByPhase[phase]++
					done++
				}
				// Otherwise the next process recovers this one's data, and may be killed during recovery.
				if random.IntN(2) == 0 || done == last {
					actual := f.runDosh("", "kill_workload.dos", "verify", strconv.Itoa(acknowledged))
					if f.assertOnlyTornWrites(actual.stderr); actual.status != 0 {
						t.Errorf("after a kill during %s: %+v", phase, actual)
					}
				}
			}
		})
	}
	t.Logf("kills by phase: %v", killsByPhase)
}

// killDuringPhase runs the script and kills it soon after it enters the phase target. It returns the last logged phase
// and row count, and whether the kill preceded the script's end.
func (f workDir) killDuringPhase(target string, random *rand.Rand) (phase string, rows int, killed bool) {
	cmd := f.newCommand("kill_workload.dos", "work", strconv.Itoa(random.IntN(1<<30)))
	out, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		f.Fatal(err)
	}
	// Phases last from microseconds to almost a second, so the delay is log-uniform.
	delay, skip := time.Duration(20e3*math.Pow(1000, random.Float64())), random.IntN(2)
	if phase = phases[0]; target == phase {
		delay, skip = time.Duration(random.Int64N(int64(25*time.Millisecond))), -1
	}
	kill := time.AfterFunc(testutil.Timeout, func() { _ = cmd.Process.Kill() })
	defer kill.Stop()
	armed := skip < 0 && kill.Reset(delay)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		_, phaseText, _ := strings.Cut(lines.Text(), "entering ")
		if _, err := fmt.Sscan(phaseText, &phase, &rows); err != nil {
			f.assertOnlyTornWrites(lines.Text())
			continue
		}
		if !armed && (phase == target && skip == 0 || phase == "close" && target == phase) {
			armed = kill.Reset(delay)
		} else if phase == target {
			skip--
		}
	}
	_ = cmd.Wait() // it reports the kill
	if killed = !cmd.ProcessState.Success(); killed && !armed {
		f.Errorf("the script ended during %s with %v", phase, cmd.ProcessState)
	}
	return phase, rows, killed
}

// assertOnlyTornWrites fails on any log line other than the repair of a torn write.
func (f workDir) assertOnlyTornWrites(log string) {
	for line := range strings.Lines(log) {
		if !strings.Contains(line, "cut off an unfinished write") {
			f.Errorf("unexpected log line: %s", line)
		}
	}
}
