// What an unsupervised model makes of the rows.
import type { Api } from "../api/types";
import { percent, shortFigure } from "../text/format";
import { Cards } from "../ui/layout";
import { type SeriesPlot, zip } from "../ui/series";
import { PlotCard } from "./cards";

const mostNamedGroups = 20;

function scatterPlot({ x, y, groups }: Api["Projection"]): SeriesPlot {
  const points = zip(x, y).map((point, i) => ({ ...point, group: groups[i] ?? "" }));
  const names = [...new Set(points.map(({ group }) => group))].sort((a, b) =>
    a.localeCompare(b, "en", { numeric: true }),
  );
  const named = names.length <= mostNamedGroups;
  return {
    x: { title: "first principal axis" },
    y: { title: "second principal axis" },
    series: names.map((name, colour) => ({
      name: named ? name : "",
      mark: "dots",
      colour,
      points: points
        .filter(({ group }) => group === name)
        .map((point) => ({
          ...point,
          tip: `${named ? "" : `${name}\n`}${shortFigure(point.x)}, ${shortFigure(point.y)}`,
        })),
    })),
  };
}

function screePlot(fractions: readonly number[]): SeriesPlot {
  const point = (y: number, i: number) => ({
    x: i + 1,
    y,
    tip: `component ${i + 1}: ${percent(y)}`,
  });
  let total = 0;
  return {
    x: { title: "component", spacing: "whole" },
    y: { title: "explained variance", includes: [0, 1] },
    series: [
      { name: "per component", mark: "columns", points: fractions.map(point) },
      {
        name: "cumulative",
        mark: "line and dots",
        colour: 1,
        points: fractions.map((fraction) => (total += fraction)).map(point),
      },
    ],
  };
}

interface Props {
  projection: Api["Projection"] | undefined;
  /** The variance that each component explains. */
  fractions?: readonly number[];
}

export function ProjectionCards({ projection, fractions = [] }: Props) {
  return (
    <Cards>
      {projection && (
        <PlotCard
          title="The rows in two dimensions"
          caption={`The two axes show ${percent(projection.explained_variance)} of these rows' variance; what overlaps here may differ in the rest.`}
          plot={scatterPlot(projection)}
        />
      )}
      <PlotCard
        title="Scree plot"
        caption="Components past the elbow add little."
        plot={screePlot(fractions)}
      />
    </Cards>
  );
}
