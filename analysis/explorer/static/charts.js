// Charts, drawn by Plotly. The colours are Okabe and Ito's, and the series of one colour differ in their dashes.

import { save } from "./dom.js";

const COLOURS = { own: "#0072b2", beside: "#d55e00", ink: "#1d2126", grey: "#dfe3e8", first: "#d55e00", second: "#009e73", third: "#cc79a7" };
const DASHES = { solid: "solid", dashed: "6px,3px", dotted: "2px,3px" };

function traceOf(chart, series) {
  const { columns, scale } = chart;
  const colour = COLOURS[series.colour];
  const rows = [...columns[chart.x].keys()].filter((row) => !series.where || columns[series.where][row] > 0);
  const column = (name) => rows.map((row) => columns[name][row]);
  const values = column(series.column);
  const trace = {
    name: series.name,
    x: column(chart.x),
    y: values.map((value) => (typeof value === "number" ? placed(value, scale) : null)),
    customdata: values,
    hovertemplate: "%{customdata:.6~g}",
    mode: "markers",
  };
  const area = () => column(series.where ?? "programs").map((count) => Math.min(5 + 2.5 * Math.sqrt(count), 30));
  switch (series.look) {
    case "low":
      return { ...trace, mode: "lines", line: { width: 0 }, showlegend: false, hoverinfo: "skip", hovertemplate: null };
    case "band":
      return { ...trace, mode: "lines", line: { width: 0 }, fill: "tonexty", fillcolor: colour, hoverinfo: "skip", hovertemplate: null };
    case "dots":
      return { ...trace, cliponaxis: false, marker: { color: colour, size: rows.length > 200 ? 3 : 6 } };
    case "points":
      return {
        ...trace,
        text: column("programs").map((count, row) => `program ${columns.individual[row]}${count > 1 ? ` and ${count - 1} more` : ""}`),
        hovertemplate: "%{text}<br>size %{x}, fitness %{customdata:.6~g}<extra></extra>",
        marker: { color: colour, opacity: 0.55, size: area(), line: { width: 0 } },
      };
    case "crosses":
      return { ...trace, hoverinfo: "skip", hovertemplate: null, marker: { symbol: "x-thin", size: 11, line: { color: colour, width: 2.2 } } };
    case "ring":
      return { ...trace, hoverinfo: "skip", hovertemplate: null, marker: { symbol: "circle-open", color: colour, size: 20, line: { width: 2 } } };
    default: {
      // The run beside is drawn on top, and thinner, so that both show where they coincide.
      const width = series.colour === "own" && series.look === "solid" ? 3 : 1.6;
      const isSparse = trace.y.filter((value) => value !== null).length < 12;
      const line = { color: colour, dash: DASHES[series.look], width };
      return { ...trace, mode: isSparse ? "lines+markers" : "lines", marker: { color: colour, size: 5 }, line };
    }
  }
}

/** Where a value stands on an axis that is linear near 0 and logarithmic beyond. */
function placed(value, scale) {
  if (!scale) return value;
  const ratio = value / scale.unit;
  return Number.isFinite(ratio) ? Math.asinh(ratio) : Math.sign(value) * (Math.log(Math.abs(value)) - Math.log(scale.unit / 2));
}

function layoutOf(chart, subject) {
  const axis = { type: "linear", tickformat: ",.7~g", gridcolor: "#eef1f4", zeroline: false, showline: true, linecolor: "#9aa3ad", automargin: true };
  const { scale } = chart;
  const ticks = scale ? { tickvals: scale.ticks.map((tick) => placed(tick, scale)), ticktext: scale.labels } : {};
  const xs = chart.columns[chart.x];
  const wholeSteps = xs.at(-1) - xs[0] < 8 ? { dtick: 1 } : {};
  return {
    uirevision: subject,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 0.87 * parseFloat(getComputedStyle(document.body).fontSize), color: COLOURS.ink },
    xaxis: { ...axis, ...wholeSteps, title: { text: chart.x === "size" ? "size (nodes)" : chart.x, standoff: 6 } },
    yaxis: { ...axis, ...ticks, title: { text: chart.y + (scale ? ", log scale" : ""), standoff: 8 }, rangemode: chart.from_zero ? "tozero" : "normal" },
    hovermode: chart.x === "generation" ? "x unified" : "closest",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
  };
}

/** Draw into `place`. A zoom is kept while the `subject` stays the same. `onPick` gets the row that was clicked. */
export async function drawChart(place, chart, subject, cursor, onPick) {
  const traces = chart.series.map((series) => traceOf(chart, series));
  place.hasCursor = chart.x === "generation";
  const layout = { ...layoutOf(chart, subject), shapes: shapesOf(place, cursor) };
  await Plotly.react(place, traces, layout, { displayModeBar: false, responsive: true });
  place.removeAllListeners("plotly_click");
  place.on("plotly_click", ({ points: [point] }) => onPick(point.pointIndex));
}

function shapesOf(place, x) {
  return place.hasCursor ? [{ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color: "#56606b", width: 1.5 } }] : [];
}

export function moveCursor(place, generation) {
  if (place.hasCursor && place.layout?.shapes[0].x0 !== generation) Plotly.relayout(place, { shapes: shapesOf(place, generation) });
}

/** The headings are gpexp's own, and every cell is a number, so nothing needs quotes. */
export function saveChart(name, { columns, x }) {
  const rows = columns[x].map((_, row) => Object.values(columns).map((column) => column[row] ?? ""));
  save(`${name}.csv`, "text/csv", [Object.keys(columns), ...rows].map((cells) => `${cells.join(",")}\n`).join(""));
}
