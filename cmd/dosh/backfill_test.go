package main

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

const listTotals = `t = select * from loadTable("dfs://climate", "totals") order by location, date
for (row in t) print(row.location + " " + format(row.date, "yyyy-MM-dd") + " " + string(long(row.rainSoFar * 10)))`

func TestBackfillExampleSurvivesKills(t *testing.T) {
	t.Parallel()
	examples := workDir{t, "../../scripts/examples"}
	weather, random, interruptedRounds := examples.readFile("data/weather.csv"), rand.New(rand.NewPCG(*killSeed, 1)), 0
	expected := computeRunningTotals(t, weather)
	for round := 0; round < *kills/5 || interruptedRounds == 0 && round < 20; round++ {
		f := workDir{t, t.TempDir()}
		f.writeFile("backfill.dos", examples.readFile("backfill.dos"))
		f.writeFile("data/weather.csv", weather)
		for range 4 {
			cmd := f.newCommand("backfill.dos")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			// The replay alone takes 300 ms. The delays grow each round, for slow machines.
			kill := time.AfterFunc(time.Duration(random.IntN(200+50*(round%20)))*time.Millisecond, func() { _ = cmd.Process.Signal(os.Kill) })
			_ = cmd.Wait() // it reports the kill
			kill.Stop()
		}
		replayed, _ := strconv.Atoi(strings.TrimSpace(f.runDosh("", "-e", "size(orca_table.replayed)").stdout))
		if replayed > 0 && replayed < strings.Count(expected, "\n") {
			interruptedRounds++
		}
		last := f.runDosh("", "backfill.dos")
		if f.assertOnlyTornWrites(last.stderr); last.stdout != examples.readFile("backfill.out") {
			t.Fatalf("round %d: unexpected result of the last run: %+v", round, last)
		}
		if actual := f.runDosh("", "-e", listTotals); actual.stdout != expected {
			t.Fatalf("round %d: the %d rows of the table are not the file's running totals: %s", round, strings.Count(actual.stdout, "\n"), actual.stderr)
		}
	}
	if t.Logf("%d rounds were killed during the replay", interruptedRounds); interruptedRounds == 0 {
		t.Error("no kill occurred during the replay")
	}
}

// computeRunningTotals returns the expected output of listTotals: each city's cumulative rain, in tenths of a millimetre.
func computeRunningTotals(t *testing.T, weather string) string {
	rows, err := csv.NewReader(strings.NewReader(weather)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for _, city := range []string{"New York", "Seattle"} {
		total := 0
		for _, row := range rows {
			if row[0] == city {
				tenths, _ := strconv.Atoi(strings.Replace(row[2], ".", "", 1))
				total += tenths
				fmt.Fprintln(&out, city, row[1], total)
			}
		}
	}
	return out.String()
}
