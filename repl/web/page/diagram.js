import { h, svg } from "./dom.js";
import * as format from "./format.js";
import { computeLayout } from "./layout.js";

const box = { height: 68, minWidth: 140, maxWidth: 196, padding: 11 };
const stageGap = 34;
const trackGap = 14;
const measureContext = document.createElement("canvas").getContext("2d");

// Truncates text to a width in pixels. The fonts are those of drawings.css.
function truncateText(text, font, width) {
  measureContext.font = `${font} system-ui, sans-serif`;
  const characters = [...text].slice(0, 60);
  while (characters.length > 1 && measureContext.measureText(text).width > width) {
    characters.pop();
    text = `${characters.join("")}…`;
  }
  return text;
}

const kindLabels = { tableSink: "table", functionSink: "function", externalSink: "external sink" };

export const formatKind = (node) => (kindLabels[node.type] ?? node.type) + (node.lanes > 1 ? ` × ${node.lanes}` : "");

function drawNode(node, [x, y], width) {
  const textWidth = width - 2 * box.padding;
  const warning = node.lag ? `lag ${format.compact(node.lag)}` : node.lateRows ? `${format.compact(node.lateRows)} late` : "";
  const renderText = (style, dy, text) => svg("text", { class: style, x: box.padding, y: dy }, text);
  return svg(node.table ? "a" : "g",
    { class: `node ${node.op}`, href: node.table && format.link("table", node.table), transform: `translate(${x} ${y})` },
    svg("title", {}, node.table ?? node.label),
    svg("rect", { width, height: box.height, rx: 8 }),
    renderText("kind", 19, truncateText(formatKind(node), "11px", textWidth - (warning ? 52 : 0))),
    svg("text", { class: "warning", x: width - box.padding, y: 19 }, warning),
    renderText("label", 38, truncateText(node.label, "600 13px", textWidth)),
    renderText("rate", 56, "rate" in node && format.rate(node.rate)),
  );
}

// Draws a version's nodes from left to right if that fits the width, and otherwise downwards.
export function renderDiagram(nodes, availableWidth) {
  const { cells, edges, stages, tracks } = computeLayout(nodes);
  const computeNodeWidth = (columns, gap) => Math.min(box.maxWidth, Math.floor((availableWidth - 2 + gap) / columns - gap));
  const isHorizontal = computeNodeWidth(stages, stageGap) >= box.minWidth;
  const width = isHorizontal ? computeNodeWidth(stages, stageGap) : Math.max(box.minWidth, computeNodeWidth(tracks, trackGap));
  // Positions are computed on the main (flow) and cross axes, and then mapped to x and y.
  const [length, breadth] = isHorizontal ? [width, box.height] : [box.height, width];
  const toXY = (main, cross) => (isHorizontal ? [main, cross] : [cross, main]);
  const mainOffset = (cell) => cell.stage * (length + stageGap);
  const crossOffset = (cell) => cell.track * (breadth + trackGap);

  const drawEdge = ({ from, path }) => {
    const arrowLength = 6;
    const toPoint = (cell, main) => toXY(mainOffset(cell) + main, crossOffset(cell) + breadth / 2);
    const last = path.at(-1);
    const curves = path.slice(1).map((cell, i) =>
      `L${toPoint(path[i], length)}C${toPoint(path[i], length + stageGap / 2)} ${toPoint(cell, -stageGap / 2 - arrowLength)} ${toPoint(cell, -arrowLength)}`);
    const arrowCorner = (offset) => toXY(mainOffset(last) - arrowLength, crossOffset(last) + breadth / 2 + offset);
    return svg("g", { class: nodes[from].rate > 0 ? "edge flowing" : "edge" },
      svg("path", { d: `M${toPoint(path[0], length)}${curves.join("")}` }),
      svg("polygon", { points: `${toPoint(last, 0)} ${arrowCorner(-4)} ${arrowCorner(4)}` }));
  };

  const [right, bottom] = toXY(stages * (length + stageGap) - stageGap + 2, tracks * (breadth + trackGap) - trackGap + 2);
  return h("div", { class: "scroll" },
    svg("svg", { class: isHorizontal ? "diagram" : "diagram downward", width: right, height: bottom, viewBox: `-1 -1 ${right} ${bottom}`, role: "group", "aria-label": "Diagram" },
      edges.map(drawEdge),
      nodes.map((node, i) => drawNode(node, toXY(mainOffset(cells[i]), crossOffset(cells[i])), width))));
}
