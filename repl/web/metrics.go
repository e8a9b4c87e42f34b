package web

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dosh-db/dosh/stream/graph"
)

func (h *handler) newMetricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{h}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads the graphs' statistics at each scrape, so that metrics add no cost between scrapes.
type collector struct{ *handler }

// Describe sends nothing, which makes this an unchecked collector.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s, err := c.collectStatus()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	for _, t := range s.Tables {
		m := metricWriter{out: out}.withLabel("table", t.Name)
		m.sendCounter("table_rows_total", "Total rows appended to the stream table.", t.End)
		m.sendGauge("table_kept_rows", "Rows that the stream table retains.", float64(t.End-t.First))
	}
	for _, g := range s.Graphs {
		if g.Status != graph.Destroyed {
			collectGraph(metricWriter{out: out}.withLabel("graph", g.Name), g)
		}
	}
}

func collectGraph(m metricWriter, g graphStatus) {
	for _, status := range []graph.Status{graph.Running, graph.Stopped, graph.Failed, graph.Stalled} {
		isCurrent := 0.0
		if status == g.Status {
			isCurrent = 1
		}
		m.withLabel("status", string(status)).sendGauge("graph_status", "1 for the graph's current status, 0 for the others.", isCurrent)
	}
	m.sendGauge("checkpoint_age_seconds", "Time since the newest snapshot, or since the graph was created.", g.CheckpointAge)
	if i := slices.IndexFunc(g.Snapshots, func(s snapshotStatus) bool { return s.ErrorMessage == "" }); i >= 0 {
		m.sendGauge("checkpoint_duration_seconds", "Duration of the newest snapshot.", g.Snapshots[i].Seconds)
		m.sendGauge("checkpoint_bytes", "Size of the newest snapshot.", float64(g.Snapshots[i].Bytes))
	}
	if len(g.Versions) == 0 {
		return
	}
	m.sendGauge("graph_version", "The graph's current version.", float64(g.Versions[0].Number))
	for i, n := range g.Versions[0].Nodes {
		node := m.withLabel("node", n.Label).withLabel("type", n.Type).withLabel("position", strconv.Itoa(i))
		node.sendCounter("node_rows_in_total", "Rows that the node has received.", n.RowsIn)
		node.sendCounter("node_rows_out_total", "Rows that the node has emitted.", n.RowsOut)
		switch {
		case n.Op == graph.OpSource:
			node.sendGauge("source_lag_rows", "Rows of the source that the graph has not read.", float64(n.Lag))
		case n.Stateful:
			node.sendCounter("engine_late_rows_total", "Rows that the engine discarded as late.", n.LateRows)
			node.sendGauge("engine_keys", "Keys for which the engine holds state.", float64(n.Keys))
			node.sendGauge("engine_state_bytes", "Size of the engine's state when it was last saved.", float64(n.StateBytes))
		}
	}
}

// metricWriter sends metrics that share a set of labels.
type metricWriter struct {
	out            chan<- prometheus.Metric
	labels, values []string
}

func (s metricWriter) withLabel(label, text string) metricWriter {
	return metricWriter{s.out, append(slices.Clip(s.labels), label), append(slices.Clip(s.values), strings.ToValidUTF8(text, "\ufffd"))}
}

func (s metricWriter) sendCounter(name, help string, n int64) {
	s.sendMetric(prometheus.CounterValue, name, help, float64(n))
}

func (s metricWriter) sendGauge(name, help string, x float64) {
	s.sendMetric(prometheus.GaugeValue, name, help, x)
}

func (s metricWriter) sendMetric(kind prometheus.ValueType, name, help string, x float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("dosh_"+name, help, s.labels, nil), kind, x, s.values...)
}
