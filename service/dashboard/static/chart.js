// Learning curves, drawn by uPlot.

import { useEffect, useRef } from "preact/hooks";
import { number, tick } from "./format.js";
import { html } from "./widgets.js";

export const COLOURS = ["#5560e0", "#e8772e", "#17a386", "#d6458f", "#2d9fd8", "#b09412", "#9a5fd0", "#7c8798"];
export const METRIC_NAMES = { eval_return: "Evaluation return", episode_return: "Training return" };

const AXIS = {
  stroke: "#7c8798",
  font: `11px ${getComputedStyle(document.body).fontFamily}`,
  grid: { stroke: "#7c879822", width: 1 },
  ticks: { show: false },
  values: (_, ticks) => ticks.map(tick),
};

const fromZeroUnlessZoomed = ({ data }, least, most) => [least > data[0][0] ? least : 0, most || 1];
const pointedAtOrLatest = ({ data }, value, series, index) =>
  number(index === null ? data[series].findLast(Number.isFinite) : value);

export const metricsIn = (points) => [...new Set(points.flatMap(({ values }) => Object.keys(values)))].sort();

/** One metric of a curve, against "steps" or "seconds". */
export function trace(points, metric, against = "steps") {
  const having = points.filter(({ values }) => metric in values);
  return [having.map((point) => point[against]), having.map(({ values }) => values[metric])];
}

/** Each line has a `label`, a `trace` and uPlot's settings for a series. Dragging zooms; a double click goes back. */
export function Chart({ title, lines, against = "steps", height = 280, hasLegend = true }) {
  const box = useRef(null);
  const plot = useRef(null);
  const data = uPlot.join(lines.map((line) => line.trace));
  const series = lines.map(({ trace, ...settings }) => settings);

  useEffect(() => {
    const size = () => ({ width: box.current.clientWidth, height });
    const options = {
      ...size(),
      padding: [10, 16, 0, 0],
      legend: { show: hasLegend },
      cursor: { y: false },
      scales: { x: { time: false, range: fromZeroUnlessZoomed } },
      axes: [
        { ...AXIS, size: 28, grid: { show: false } },
        { ...AXIS, size: 54, space: height / 8 },
      ],
      series: [{ label: against }, ...series].map((settings) => ({
        width: 2,
        spanGaps: true,
        value: pointedAtOrLatest,
        ...settings,
        points: { size: 6, space: 8, fill: settings.stroke, ...settings.points },
      })),
    };
    const drawn = (plot.current = new uPlot(options, data, box.current));
    const resizing = new ResizeObserver(() => box.current && drawn.setSize(size()));
    resizing.observe(box.current);
    return () => {
      resizing.disconnect();
      drawn.destroy();
    };
  }, [JSON.stringify(series), against]);

  useEffect(() => {
    const [shown, { min, max }] = [plot.current.data[0], plot.current.scales.x];
    const isZoomed = min !== null && (min > shown[0] || max < shown.at(-1));
    plot.current.setData(data, !isZoomed);
    if (isZoomed) plot.current.redraw();
  });

  return html`<div class="chart" ref=${box} role="img" aria-label="${title}, ${data[0].length} points" />`;
}
