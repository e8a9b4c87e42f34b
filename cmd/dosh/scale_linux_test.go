package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// overloadScript appends much faster than its graph can process, and prints the final lag and the output row count.
const overloadScript = `
def count_(mutable n, msg) {
    n += 1
    return {"time": msg["time"], "sym": msg["sym"], "price": msg["price"] * 1.0001, "n": n}
}
g = createStreamGraph("flood")
g.source("trades", ["time", "sym", "price", "volume"], [TIMESTAMP, SYMBOL, DOUBLE, LONG])
 .udfEngine(count_, ["time", "sym", "price", "n"], ["n"], [0l])
 .reactiveStateEngine(<[time, n, ema(price, 20) as smooth, mstd(price, 50) as spread]>, "sym")
 .sink("factors")
 .timeSeriesEngine(60000, 60000, <[avg(smooth) as mean, max(n) as n]>, "time", false, "sym")
 .sink("bars")
g.submit()
n = 10000
rows = table(timestamp(til(n)) as time, symbol("S" + string(rand(1000, n))) as sym, rand(100.0, n) as price, rand(1000l, n) as volume)
for (i in 0:10000) {
    appendOrcaStreamTable("trades", rows)
    rows.replaceColumn!("time", rows.time + n)
}
getStreamGraphStat("flood").lag[0]
size(orca_table.factors)`

// BenchmarkHundredMillionRows reports the command's peak resident memory. It needs about 4 GB of disk.
func BenchmarkHundredMillionRows(b *testing.B) {
	for b.Loop() {
		cmd := workDir{b, b.TempDir()}.newCommand("-e", overloadScript)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		var lag, rows int
		if _, scanErr := fmt.Sscan(string(out), &lag, &rows); err != nil || scanErr != nil || rows != 100_000_000 {
			b.Fatalf("got %q, %v", out, err)
		}
		b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10), "peak-MB")
		b.ReportMetric(float64(lag)/1e6, "Mrows-behind")
	}
}

// BenchmarkIdleGraph reports the CPU time and disk writes during 20 s without input, which is two checkpoint intervals.
func BenchmarkIdleGraph(b *testing.B) {
	cmd := workDir{b, b.TempDir()}.startProcess("--follow", "-e", totalsGraph+`x = triggerOrcaCheckpoint("totals"); print "ready"`)
	time.Sleep(2 * time.Second)
	for b.Loop() {
		cpu, written := readProcessUsage(b, cmd.Process.Pid)
		time.Sleep(20 * time.Second)
		cpuAfter, writtenAfter := readProcessUsage(b, cmd.Process.Pid)
		b.ReportMetric(float64(cpuAfter-cpu)/1e6, "cpu-ms")
		b.ReportMetric(float64(writtenAfter-written), "bytes-written")
	}
}

// readProcessUsage returns a process's CPU time in nanoseconds, and the bytes that it has written to storage.
func readProcessUsage(b *testing.B, pid int) (cpu, written int64) {
	readNumber := func(path, label string) (n int64) {
		text, err := os.ReadFile(path)
		_, rest, _ := strings.Cut(string(text), label)
		if _, scanErr := fmt.Sscan(rest, &n); err != nil || scanErr != nil {
			b.Skipf("this kernel has no %s", path)
		}
		return n
	}
	process := filepath.Join("/proc", strconv.Itoa(pid))
	threads, _ := filepath.Glob(filepath.Join(process, "task", "*", "schedstat"))
	for _, thread := range threads {
		cpu += readNumber(thread, "")
	}
	return cpu, readNumber(filepath.Join(process, "io"), "write_bytes:")
}
