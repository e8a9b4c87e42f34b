import { renderBadge, renderEmpty, renderFigures, renderGrid, renderHeading, renderReason, renderSection, sumInputRate, sumNodeField } from "./components.js";
import { formatKind, renderDiagram } from "./diagram.js";
import { h } from "./dom.js";
import * as format from "./format.js";

function renderButtons({ status }) {
  const renderButton = (action, text, style) => h("button", { "data-action": action, class: style }, text);
  if (status === "running" || status === "error") return [renderButton("checkpoint", "Checkpoint…"), renderButton("stop", "Stop…")];
  return status !== "destroyed" && renderButton("start", "Start…", "primary");
}

function renderNodeGrid(nodes) {
  const ifStateful = (cell) => (node) => node.stateful && cell(node);
  return renderGrid([
    ["Node", (node) => (node.table ? h("a", { href: format.link("table", node.table) }, node.label) : node.label), "name"],
    ["Kind", formatKind, "muted"],
    ["Rows in", (node) => format.count(node.rowsIn), "number"],
    ["Rows out", (node) => format.count(node.rowsOut), "number"],
    ["Lag", (node) => node.op === "source" && format.count(node.lag), "number"],
    ["Late", ifStateful((node) => format.count(node.lateRows)), "number"],
    ["Keys", ifStateful((node) => format.count(node.keys)), "number"],
    ["Saved state", ifStateful((node) => format.bytes(node.stateBytes)), "number"],
  ], nodes);
}

function renderSnapshotGrid(snapshots) {
  if (!snapshots.length) return renderEmpty("There is no checkpoint yet.");
  return renderGrid([
    ["Id", (s) => s.id],
    ["Kind", (s) => s.kind],
    ["Created", (s) => format.timestamp(s.created)],
    ["Version", (s) => s.version, "number"],
    ["Size", (s) => format.bytes(s.bytes), "number"],
    ["Duration", (s) => format.duration(s.seconds), "number"],
    ["Outcome", (s) => (s.problem ? h("span", { class: "error" }, s.problem) : "complete")],
  ], snapshots);
}

// Returns a sentence that lists the node differences between two versions.
function describeChanges(old, next) {
  const isSameNode = (a, b) => a.label === b.label && a.type === b.type;
  const isUnchanged = (a, b) => isSameNode(a, b) && a.digest === b.digest && a.lanes === b.lanes;
  const filterUnmatched = (nodes, others, match) => nodes.filter((node) => !others.some((other) => match(node, other)));
  const added = filterUnmatched(next.nodes, old.nodes, isSameNode);
  const found = [
    ["adds", added],
    ["removes", filterUnmatched(old.nodes, next.nodes, isSameNode)],
    ["changes", filterUnmatched(next.nodes, old.nodes, isUnchanged).filter((node) => !added.includes(node))],
  ].filter(([, nodes]) => nodes.length);
  const clauses = found.map(([verb, nodes]) => `${verb} ${nodes.map((node) => node.label).join(", ")}`);
  return `It ${clauses.join("; ") || "differs in its settings, shared variables or wiring"}.`;
}

function renderVersions([current, latest], availableWidth) {
  const renderLine = (version, ...text) => h("p", {}, h("strong", {}, `Version ${version.number}`), text);
  if (!latest) return renderLine(current, " is the current one, and the latest.");
  return [
    renderLine(current, " is the current one."),
    renderLine(latest, " is stored, and is activated at the next start. ", describeChanges(current, latest)),
    renderDiagram(latest.nodes, availableWidth),
  ];
}

export function renderGraph(graph, availableWidth) {
  const [current] = graph.versions;
  const hasCheckpoint = graph.snapshots.some((snapshot) => !snapshot.problem);
  return [
    renderHeading(graph.name, renderBadge(graph.status), renderButtons(graph)),
    renderReason(graph),
    current && h("section", { class: "card" },
      renderFigures([
        ["Input", format.rate(sumInputRate(graph))],
        ["Lag", format.rows(sumNodeField(graph, "lag"))],
        ["Late", format.rows(sumNodeField(graph, "lateRows"))],
        ["Last checkpoint", hasCheckpoint ? format.ago(graph.checkpointAgeSeconds) : "none"],
      ]),
      renderDiagram(current.nodes, availableWidth)),
    current && renderSection("Nodes", renderNodeGrid(current.nodes),
      h("small", {}, "An engine's counts are part of its state. The others reset when the graph or the server starts.")),
    renderSection("Checkpoints", renderSnapshotGrid(graph.snapshots)),
    current && renderSection("Versions", renderVersions(graph.versions, availableWidth)),
  ];
}
