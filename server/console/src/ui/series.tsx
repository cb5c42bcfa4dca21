// Lines, dots and columns on two axes, with tooltips and a legend. It knows nothing of models.
import * as Plot from "@observablehq/plot";

import { shortened, shortFigure } from "../text/format";
import { type Axis, digitWidth, longestTick, type Scale, scaleOf } from "./axis";
import { Chart, colour, type LegendEntry } from "./chart";

export interface Point {
  x: number;
  y: number;
  /** Its tooltip, in place of its coordinates. */
  tip?: string;
  /** Of its dot, relative to the usual radius. */
  size?: number;
  /** The edges of its column; by default, just inside x ± 0.5. */
  edges?: [number, number];
}

export interface Series {
  /** For the legend and the tooltips. */
  name?: string;
  /** "rings" point something out. A "guide" is a dashed line, and a "level" one across the plot. */
  mark: "line" | "steps" | "line and dots" | "dots" | "columns" | "rings" | "guide" | "level";
  /** From 0 up. After ten, the colours return with dashed lines and hollow dots. */
  colour?: number;
  points: Point[];
}

export interface SeriesPlot {
  x: Axis;
  y: Axis;
  /** The later ones lie on top. */
  series: Series[];
}

const isGuide = ({ mark }: Series) => mark === "guide" || mark === "level";
const isFinitePoint = ({ x, y }: Point) => Number.isFinite(x) && Number.isFinite(y);
const edgesOf = ({ x, edges }: Point) => edges ?? ([x - 0.42, x + 0.42] as const);

/** Whether there is more to draw than guides and rings. */
export const hasData = ({ series }: SeriesPlot) =>
  series.some((one) => !isGuide(one) && one.mark !== "rings" && one.points.some(isFinitePoint));

function marksOf({ mark, points, colour: index = 0 }: Series, crowded: boolean): Plot.Markish {
  const at = { x: "x", y: "y" };
  const paint = colour(index);
  const again = index >= 10;
  const guide = { stroke: "var(--soft)", strokeWidth: 1, strokeDasharray: "4 3" };
  const line = (curve: Plot.CurveName) =>
    Plot.line(points, {
      ...at,
      curve,
      stroke: paint,
      strokeWidth: 2,
      strokeDasharray: again ? "6 3" : undefined,
    });
  const dots = () =>
    Plot.dot(points, {
      ...at,
      r: ({ size = 1 }: Point) => size * (crowded ? 2.6 : 3.4),
      ...(again ? { stroke: paint } : { fill: paint, fillOpacity: crowded ? 0.5 : 1 }),
    });
  switch (mark) {
    case "line":
      return line("linear");
    case "steps":
      return line("step-before");
    case "line and dots":
      return [line("linear"), dots()];
    case "dots":
      return dots();
    case "columns":
      return Plot.rectY(points, {
        x1: (point: Point) => edgesOf(point)[0],
        x2: (point: Point) => edgesOf(point)[1],
        y: "y",
        fill: paint,
        insetRight: points.length > 60 ? 0 : 1,
      });
    case "rings":
      return Plot.dot(points, { ...at, r: 7, stroke: "var(--ink)" });
    case "guide":
      return Plot.line(points, { ...at, ...guide });
    case "level":
      return Plot.ruleY(points, { y: "y", ...guide });
  }
}

function legendEntry(series: Series): LegendEntry {
  const { name = "", mark, colour: index = 0 } = series;
  if (isGuide(series)) return { name, colour: "var(--soft)", shape: "dashes" };
  if (mark === "rings") return { name, colour: "var(--ink)", shape: "ring" };
  const [first, again] =
    mark === "dots" || mark === "columns"
      ? (["dot", "ring"] as const)
      : (["line", "dashes"] as const);
  return { name, colour: colour(index), shape: index < 10 ? first : again };
}

function tipsOf({ x, y, series }: SeriesPlot): Point[] {
  const reading = (axis: Axis, value: number) =>
    `${shortened(axis.title, 40)}: ${axis.names?.[value] ?? shortFigure(value)}`;
  return series
    .filter((one) => !isGuide(one))
    .flatMap(({ name = "", points }) =>
      points.map((point) => {
        const text = point.tip ?? `${reading(x, point.x)}\n${reading(y, point.y)}`;
        return { ...point, tip: `${shortened(name, 60)}\n${text}`.trim() };
      }),
    );
}

function titleOf({ title }: Axis, { type }: Scale, pixels: number): string {
  const suffix = type === "log" || type === "symlog" ? " (log scale)" : "";
  return shortened(title, Math.max(8, Math.floor(pixels / digitWidth) - suffix.length)) + suffix;
}

function optionsOf(plot: SeriesPlot, width: number): Plot.PlotOptions {
  const xs = plot.series.flatMap(({ mark, points }) =>
    mark === "level"
      ? []
      : points.flatMap((point) => (mark === "columns" ? edgesOf(point) : point.x)),
  );
  const ys = plot.series.flatMap(({ mark, points }) =>
    points.flatMap((point) => (mark === "columns" ? [0, point.y] : point.y)),
  );
  const height = 286;
  const y = scaleOf(plot.y, ys, height, false);
  const marginLeft = Math.ceil(digitWidth * longestTick(y)) + 10;
  const x = scaleOf(plot.x, xs, width - marginLeft - 36, true);
  const marginRight = plot.x.names ? 4 : Math.ceil((digitWidth * longestTick(x)) / 2);
  const dots = plot.series.flatMap(({ mark, points }) => (mark === "dots" ? points : []));
  const common = {
    tickSize: 0,
    tickPadding: 7,
    labelArrow: "none",
    inset: 5,
    clamp: true,
  } as const;
  const grid = { stroke: "var(--grid)", strokeOpacity: 1 };
  return {
    height,
    marginLeft,
    marginRight,
    marginTop: 26,
    marginBottom: 40,
    x: { ...common, ...x, label: titleOf(plot.x, x, width - marginLeft), labelAnchor: "center" },
    y: { ...common, ...y, label: titleOf(plot.y, y, width) },
    r: { type: "identity" },
    marks: [
      Plot.gridX(x.ticks, grid),
      Plot.gridY(y.ticks, grid),
      ...plot.series.map((series) => marksOf(series, dots.length > 120)),
      Plot.tip(
        tipsOf(plot),
        Plot.pointer({
          x: "x",
          y: "y",
          title: "tip",
          stroke: "var(--rule)",
          fontSize: 12,
          lineHeight: 1.25,
          // In ems. A tip of half the width fits on one side or the other.
          lineWidth: Math.min(24, width / 26),
        }),
      ),
    ],
  };
}

/** Points that are not finite are left out. */
export function SeriesChart({ label, plot }: { label: string; plot: SeriesPlot }) {
  if (!hasData(plot)) return null;
  const series = plot.series
    .map((one) => ({ ...one, points: one.points.filter(isFinitePoint) }))
    .filter(({ points }) => points.length > 0);
  const named = series.filter(({ name }) => name);
  const legend = [...named.filter((one) => !isGuide(one)), ...named.filter(isGuide)].map(
    legendEntry,
  );
  return (
    <Chart
      label={label}
      options={(width) => optionsOf({ ...plot, series }, width)}
      legend={legend}
    />
  );
}

/** Pairs two lists as far as both go. */
export const zip = (xs: readonly number[], ys: readonly number[]): Point[] =>
  xs.slice(0, ys.length).map((x, i) => ({ x, y: ys[i] ?? NaN }));
