// Components that several views share.
import { h } from "./dom.js";
import * as format from "./format.js";

export const renderBadge = (status) => h("span", { class: `badge ${status}` }, status);

export const renderSection = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);

export const renderEmpty = (...text) => h("p", { class: "empty" }, text);

export function renderHeading(name, badge, actions) {
  return [
    h("nav", {}, h("a", { href: "#/" }, "Overview"), " / ", name),
    h("div", { class: "title" }, h("h1", {}, format.shortName(name)), badge, h("div", { class: "actions" }, actions)),
  ];
}

export const renderFigures = (pairs) =>
  h("dl", { class: "figures" }, pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

// Each column is [title, function from an item to its cell, optional class].
export function renderGrid(columns, items) {
  const renderRow = (item) => h("tr", {}, columns.map(([, cell, style]) => h("td", { class: style }, cell(item))));
  const head = h("tr", {}, columns.map(([title, , style]) => h("th", { class: style, scope: "col" }, title)));
  return h("div", { class: "scroll", tabindex: 0 }, h("table", {}, h("thead", {}, head), h("tbody", {}, items.map(renderRow))));
}

export function renderReason(graph) {
  const summary = graph.status === "failed" ? "The graph has failed." : "The graph is retrying after an error.";
  return h("div", { class: `reason ${graph.status}`, hidden: !graph.reason }, h("strong", {}, summary), h("pre", {}, graph.reason));
}

const getCurrentNodes = (graph) => graph.versions[0]?.nodes ?? [];

export const sumNodeField = (graph, field) => getCurrentNodes(graph).reduce((sum, node) => sum + node[field], 0);

export function sumInputRate(graph) {
  const rates = getCurrentNodes(graph).filter((node) => node.op === "source" && !node.inputs).map((node) => node.rate);
  return rates.includes(null) ? null : rates.reduce((sum, rate) => sum + rate, 0);
}
