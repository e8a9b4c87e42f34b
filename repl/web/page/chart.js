import { renderEmpty } from "./components.js";
import { h, svg } from "./dom.js";

// drawings.css has this many colours.
const maxSeries = 8;
const height = 240;

// Returns round values that enclose low and high.
function computeTicks(low, high) {
  if (high - low <= Math.abs(high) * 1e-12) {
    const margin = Math.abs(high) / 100 || 1;
    [low, high] = [low - margin, high + margin];
  }
  const rawStep = high / 4 - low / 4;
  const power = 10 ** Math.floor(Math.log10(rawStep));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rawStep);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(14));
}

const formatTick = (tick) => (Math.abs(tick) >= 1e12 ? tick.toExponential() : tick.toLocaleString("en-US", { maximumSignificantDigits: 14 }));

// Draws points {x, y, xText, series} as a line for each series.
export function renderChart(points, width, title) {
  const names = [...new Set(points.map((point) => point.series))].sort();
  const shown = names.slice(0, maxSeries);
  points = points.filter((point) => shown.includes(point.series)).sort((a, b) => a.x - b.x);
  const ys = points.map((point) => point.y);
  const ticks = points.length ? computeTicks(Math.min(...ys), Math.max(...ys)) : [];
  if (!ticks.length || !ticks.every(Number.isFinite)) return renderEmpty("There are no values to draw.");

  const [left, right, top, bottom] = [14 + 6.5 * Math.max(...ticks.map((tick) => formatTick(tick).length)), width - 6, 10, height - 26];
  const [first, last] = [points[0], points.at(-1)];
  const scaleX = (x) => (left + (right - left) * (last.x > first.x ? (x - first.x) / (last.x - first.x) : 0.5)).toFixed(1);
  const scaleY = (y) => (bottom - (bottom - top) * ((y - ticks[0]) / (ticks.at(-1) - ticks[0]))).toFixed(1);
  const renderSeries = (name, i) => {
    const seriesPoints = points.filter((point) => point.series === name);
    return svg("g", { class: `series s${i}` },
      svg("polyline", { points: seriesPoints.map(({ x, y }) => `${scaleX(x)},${scaleY(y)}`).join(" ") }),
      svg("circle", { cx: scaleX(seriesPoints.at(-1).x), cy: scaleY(seriesPoints.at(-1).y), r: 3 }));
  };
  // If the two end labels would overlap, omit their common date.
  const labelsOverlap = 6.5 * 2 * last.xText.length > right - left && first.xText.split("T")[0] === last.xText.split("T")[0];
  const formatEndLabel = (point) => (labelsOverlap ? point.xText.split("T").at(-1) : point.xText);
  return [
    svg("svg", { class: "chart", width, height, role: "img", "aria-label": title },
      ticks.map((tick) => [
        svg("line", { x1: left, x2: right, y1: scaleY(tick), y2: scaleY(tick) }),
        svg("text", { class: "end", x: left - 8, y: scaleY(tick), dy: 4 }, formatTick(tick)),
      ]),
      svg("text", { x: left, y: height - 6 }, formatEndLabel(first)),
      svg("text", { class: "end", x: right, y: height - 6 }, formatEndLabel(last)),
      shown.map(renderSeries)),
    names[0] !== undefined && h("ul", { class: "legend" },
      shown.map((name, i) => h("li", { class: `s${i}` }, name)),
      names.length > maxSeries && h("li", { class: "more" }, `${names.length - maxSeries} more not drawn`)),
  ];
}
