// A regression's predictions against the actual values.
import type { Api } from "../api/types";
import { count, grouped, shortFigure } from "../text/format";
import type { Axis } from "../ui/axis";
import { Cards, Notes } from "../ui/layout";
import { type Point, zip } from "../ui/series";
import { PlotCard } from "./cards";

const mostTargets = 10;

/** Whether a linear axis would squeeze half of the values into its lowest eighth. */
function isSkewed(values: number[]): boolean {
  const sorted = values.toSorted((a, b) => a - b);
  const [low = 0, median = 0, high = 0] = [sorted[0], sorted[sorted.length >> 1], sorted.at(-1)];
  return low >= 0 && high > 10 * low && median - low < (high - low) / 8;
}

/** Bins of equal width, which with `log` is an equal ratio. */
function histogram(values: number[], log: boolean): Point[] {
  const places = log ? values.map(Math.log) : values;
  const [least, greatest] = [Math.min(...places), Math.max(...places)];
  const bins = greatest > least ? Math.ceil(Math.sqrt(places.length)) : 1;
  const width = greatest / bins - least / bins || 1;
  const low = greatest > least ? least : least - width / 2;
  const edge = (bin: number) => (log ? Math.exp(low + bin * width) : low + bin * width);
  const binOf = (place: number) => Math.min(bins - 1, Math.floor((place - low) / width));
  return Array.from({ length: bins }, (_, bin) => {
    const y = places.filter((place) => binOf(place) === bin).length;
    const edges: [number, number] = [edge(bin), edge(bin + 1)];
    return {
      x: edge(bin + 0.5),
      y,
      edges,
      tip: `${edges.map((end) => shortFigure(end)).join(" to ")}\n${count(y, "row")}`,
    };
  });
}

function TargetCards({ residuals, rows }: { residuals: Api["Residuals"]; rows: number }) {
  const { target } = residuals;
  const points = zip(residuals.predicted, residuals.actual)
    .filter(({ x, y }) => Number.isFinite(y - x))
    .map(({ x, y }) => ({ x, y, tip: `actual: ${shortFigure(y)}\npredicted: ${shortFigure(x)}` }));
  if (points.length === 0) return null;
  const values = points.flatMap(({ x, y }) => [x, y]);
  const ends = [Math.min(...values), Math.max(...values)];
  const spacing = isSkewed(points.map(({ y }) => y)) ? "log" : "linear";
  // The errors of a skewed target grow with it, so only their ratios compare.
  const ratios = spacing === "log" && values.every((value) => value > 0);
  const errors = points.map((point) => ({
    ...point,
    y: ratios ? point.y / point.x : point.y - point.x,
  }));
  const perfect = ratios ? 1 : 0;
  const error = ratios ? "actual ÷ predicted" : "actual − predicted";
  const predicted: Axis = { title: `predicted ${target}`, spacing };
  return (
    <Cards>
      <PlotCard
        title="Actual against predicted"
        caption="A perfect prediction lies on the line."
        plot={{
          x: predicted,
          y: { title: `actual ${target}`, spacing },
          series: [
            { mark: "guide", points: zip(ends, ends) },
            { mark: "dots", points },
          ],
        }}
      />
      <PlotCard
        title="Residuals"
        caption="A curve or a funnel is a pattern that the model missed."
        plot={{
          x: predicted,
          y: { title: error, spacing },
          series: [
            { mark: "level", points: [{ x: 0, y: perfect }] },
            { mark: "dots", points: errors },
          ],
        }}
      />
      <PlotCard
        title="Distribution of the residuals"
        caption={
          points.length < rows
            ? `These plots show ${grouped(points.length)} of the ${count(rows, "row")}.`
            : `Ideally narrow, and centred on ${perfect}.`
        }
        plot={{
          x: { title: error, spacing: ratios ? "log" : "linear" },
          y: { title: "rows", spacing: "whole" },
          series: [
            {
              mark: "columns",
              points: histogram(
                errors.map(({ y }) => y),
                ratios,
              ),
            },
          ],
        }}
      />
    </Cards>
  );
}

export function ResidualCards({
  evaluation: { residuals, rows },
}: {
  evaluation: Api["Evaluation"];
}) {
  const rest = residuals.length - mostTargets;
  return (
    <>
      {residuals.slice(0, mostTargets).map((one) => (
        <TargetCards key={one.target} residuals={one} rows={rows} />
      ))}
      <Notes notes={[rest > 0 ? `And ${count(rest, "more target")}.` : ""]} />
    </>
  );
}
