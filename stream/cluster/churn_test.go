//go:build unix

package cluster_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/stream"
)

var (
	churnRounds = flag.Int("churn", 24, "the number of random faults and lifecycle calls in TestChurn")
	churnSeed   = flag.Uint64("churn-seed", 1, "the random seed of TestChurn")
)

// Workers join, leave and take the graph over, while snapshots replace the log and a NATS node is killed.
func TestChurn(t *testing.T) {
	t.Parallel()
	s, random := startCluster(t), rand.New(rand.NewPCG(*churnSeed, 0))
	joinCount := 0
	newWorker := func() embeddedWorker {
		joinCount++
		w := openWorker(t, core.Options{Cluster: stream.ClusterOptions{URL: s.urls, Name: fmt.Sprint("w", joinCount), ImageBytes: 1}})
		w.Run(appendBatchScript)
		return w
	}
	workers := []embeddedWorker{newWorker(), newWorker(), newWorker()}
	workers[0].Run(pipelineScript)
	const batchesPerRound = 8
	for round := range *churnRounds {
		workers[random.IntN(len(workers))].runf("for (i in 0:%d) appendBatch(%d + i)", batchesPerRound, round*batchesPerRound)
		if round == *churnRounds/2 {
			s.nodes[fmt.Sprint("n", random.IntN(len(s.nodes)))].kill()
		}
		switch w := &workers[random.IntN(len(workers))]; random.IntN(6) {
		case 0:
			w.runtime.Abort()
			*w = newWorker()
		case 1:
			if err := w.runtime.Close(); err != nil {
				t.Fatal(err)
			}
			*w = newWorker()
		case 2:
			w.runf(`stopStreamGraph("job", %t); startStreamGraph("job")`, random.IntN(2) == 0)
		case 3:
			w.Run(`triggerOrcaCheckpoint("job")`)
		case 4:
			w.runf(`setOrcaCheckpointConfig("job", {"interval": %d})`, 100+round)
		default:
			w.assertText(`useOrcaStreamEngine("counter", getUdfEngineVariable, "seen")`, w.evalText("size(orca_table.ticks)"))
		}
	}
	assertMatchesReferenceRun(t, *churnRounds*batchesPerRound, workers[0].scripts, workers[1].scripts, newWorker().scripts)
}
