import { renderBadge, renderEmpty, renderGrid, renderReason, sumInputRate, sumNodeField } from "./components.js";
import { renderDiagram } from "./diagram.js";
import { h } from "./dom.js";
import * as format from "./format.js";

function renderGraphCard(graph, availableWidth) {
  const [current, latest] = graph.versions;
  const facts = [
    `catalog ${format.catalogOf(graph.name)}`,
    current && `version ${current.number}${latest ? ` of ${latest.number}` : ""}`,
    graph.status === "running" && sumInputRate(graph) != null && format.rate(sumInputRate(graph)),
    `lag ${format.rows(sumNodeField(graph, "lag"))}`,
  ];
  return h("section", { class: "card" },
    h("div", { class: "title" },
      h("h2", {}, h("a", { href: format.link("graph", graph.name) }, format.shortName(graph.name))),
      renderBadge(graph.status),
      h("span", { class: "muted facts" }, facts.filter(Boolean).map((fact) => h("span", {}, fact)))),
    renderReason(graph),
    current && renderDiagram(current.nodes, availableWidth));
}

export function renderOverview(status, availableWidth) {
  const graphs = status.graphs.filter((graph) => graph.status !== "destroyed");
  const columns = [
    ["Table", (table) => [
      h("a", { href: format.link("table", table.name) }, format.shortName(table.name)),
      table.problem && [" ", renderBadge("corrupt")],
    ], "name"],
    ["Catalog", (table) => format.catalogOf(table.name), "muted"],
    ["Rows", (table) => format.count(table.end - table.first), "number"],
    ["Rate", (table) => format.rate(table.rate), "number"],
  ];
  return [
    h("h1", {}, "Graphs"),
    graphs.length ? graphs.map((graph) => renderGraphCard(graph, availableWidth))
      : h("div", { class: "card" }, renderEmpty("There is no graph yet. One that a script submits appears here.")),
    h("h1", {}, "Stream tables"),
    h("div", { class: "card" }, status.tables.length ? renderGrid(columns, status.tables) : renderEmpty("There is no stream table yet.")),
  ];
}
