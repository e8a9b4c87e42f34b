import { get, HTTPError } from "./api.js";
import { renderChart } from "./chart.js";
import { renderEmpty, renderFigures, renderGrid, renderHeading, renderSection } from "./components.js";
import { h } from "./dom.js";
import * as format from "./format.js";

const chartRows = 500;
const listedRows = 50;

// TableView shows the newest rows of one stream table, and holds the user's chart settings.
export class TableView {
  paused = false;
  // The names of the chart's columns, by role. An empty name selects no column.
  selectedColumns = {};
  #tail;
  #errorMessage;

  // Reloads the rows if the table has changed.
  async load(table) {
    const tail = this.#tail;
    if (tail && (this.paused || (tail.offset + tail.rows === table.end && tail.columns.length === table.columns))) return;
    try {
      [this.#tail, this.#errorMessage] = [await get(`tables/${encodeURIComponent(table.name)}/tail?rows=${chartRows}`), null];
    } catch (error) {
      if (!(error instanceof HTTPError)) throw error;
      this.#errorMessage = error.message;
    }
  }

  render(table, availableWidth) {
    const errorMessage = table.problem ?? this.#errorMessage;
    return [
      renderHeading(table.name, h("span", { class: "badge", hidden: !this.paused }, "paused"),
        h("button", { "data-action": "pause" }, this.paused ? "Resume" : "Pause")),
      h("div", { class: "reason failed", hidden: !errorMessage }, h("pre", {}, errorMessage)),
      h("section", { class: "card" },
        renderFigures([["Rows", format.count(table.end - table.first)], ["Rate", format.rate(table.rate)]]),
        this.#tail?.rows > 0 && this.#renderChart(availableWidth)),
      this.#tail && renderSection("Newest rows", this.#renderRows()),
    ];
  }

  // Returns the column selected for role, and the menu that selects it.
  #renderColumnMenu(role, title, kind, noneLabel) {
    const columns = this.#tail.columns.filter((column) => column.kind === kind);
    const defaultColumn = columns.find(({ type }) => /^(DOUBLE|FLOAT|DECIMAL|SYMBOL)/.test(type)) ?? (kind === "text" ? undefined : columns[0]);
    const column = this.selectedColumns[role] === undefined ? defaultColumn : columns.find(({ name }) => name === this.selectedColumns[role]);
    const menu = h("select", { name: role },
      noneLabel && h("option", { value: "" }, noneLabel),
      columns.map(({ name }) => h("option", { value: name, selected: name === column?.name }, name)));
    return [column, h("label", {}, h("span", {}, title), menu)];
  }

  #renderChart(availableWidth) {
    const [y, yMenu] = this.#renderColumnMenu("y", "Show", "number");
    const [x, xMenu] = this.#renderColumnMenu("x", "over", "time", "row number");
    const [series, seriesMenu] = this.#renderColumnMenu("series", "split by", "text", "nothing");
    if (!y) return renderEmpty("The table has no column of numbers to draw.");
    const points = y.cells.flatMap((cell, i) => {
      if (cell === null || !Number.isFinite(+cell) || x?.cells[i] === null) return [];
      const xText = x ? x.cells[i] : `row ${format.count(this.#tail.offset + i)}`;
      return { x: x ? x.counts[i] : i, y: +cell, xText, series: series && (series.cells[i] ?? "null") };
    });
    return [
      h("div", { class: "menus" }, yMenu, xMenu, seriesMenu, h("span", { class: "muted" }, `in the newest ${format.rows(this.#tail.rows)}`)),
      renderChart(points, availableWidth, `Chart of ${y.name}`),
    ];
  }

  #renderRows() {
    const { offset, rows, columns } = this.#tail;
    const newestFirst = Array.from({ length: Math.min(rows, listedRows) }, (_, i) => rows - 1 - i);
    const gridColumns = columns.map(({ name, type, kind, cells }) => [
      [name, h("small", {}, type)],
      (row) => cells[row] ?? h("span", { class: "null" }, "null"),
      kind === "number" ? "number" : "cell",
    ]);
    return [renderGrid([["Row", (row) => format.count(offset + row), "muted"], ...gridColumns], newestFirst), !rows && renderEmpty("The table has no rows yet.")];
  }
}
