// Segments, scores over time, partial dependence and SHAP values.
import type { Api } from "../api/types";
import { count, figure, grouped, shortFigure } from "../text/format";
import { Cards } from "../ui/layout";
import type { Series } from "../ui/series";
import { BarsCard, numbers, PlotCard, TableCard, words } from "./cards";
import { leadingMetrics, scoreText } from "./metrics";

type Segment = Api["Segment"];

function SegmentCards({ evaluation }: { evaluation: Api["Evaluation"] }) {
  const { segments, worst_segments, rows, metrics, baseline } = evaluation;
  const names = leadingMetrics(evaluation).slice(0, 4);
  // A classifier's worst segments are those with the highest loss.
  if ("log_loss" in metrics && !names.includes("log_loss")) names.splice(-1, 1, "log_loss");
  const [main = ""] = names;
  const columns = [
    words<Segment>("value", (segment) => segment.value),
    numbers<Segment>("rows", (segment) => grouped(segment.rows)),
    ...names.map((name) => numbers<Segment>(name, (segment) => scoreText(segment.metrics, name))),
    numbers<Segment>(`baseline ${main}`, (segment) => scoreText(segment.baseline, main)),
  ];
  return (
    <>
      {[...new Set(segments.map(({ column }) => column))].map((name) => (
        <Cards key={name}>
          <TableCard
            title={`Scores by ${name}`}
            rows={segments.filter(({ column }) => column === name)}
            columns={columns}
          />
        </Cards>
      ))}
      <Cards>
        {worst_segments.length > 0 && (
          <TableCard<Segment>
            title="Segments with the largest errors"
            rows={[...worst_segments, { column: "", value: "(all rows)", rows, metrics, baseline }]}
            columns={[words("column", ({ column }) => column), ...columns]}
          />
        )}
      </Cards>
    </>
  );
}

function TimeCard({ curve: { column, subject, periods } }: { curve: Api["TimeCurve"] }) {
  const series = (name: "actual" | "predicted", colour: number): Series => ({
    name,
    colour,
    mark: "line and dots",
    points: periods.map((period, x) => ({
      x,
      y: period[name],
      tip: `${shortFigure(period[name])} over ${count(period.rows, "row")}\nfrom ${period.start}`,
    })),
  });
  return (
    <PlotCard
      title="Actual against predicted over time"
      caption="Each dot is the mean of the period that starts there."
      plot={{
        x: { title: column, names: periods.map(({ start }) => start) },
        y: { title: subject },
        series: [series("actual", 1), series("predicted", 0)],
      }}
    />
  );
}

/** A line for numbers, and else bars. */
function DependenceCard({ curve }: { curve: Api["PartialDependence"] }) {
  const heading = {
    title: `Partial dependence of "${curve.output}" on ${curve.column}`,
    caption: "The mean prediction if all rows had this value.",
  };
  const points = curve.points.map(({ value, mean }) => ({ x: Number(value), y: mean }));
  if (!points.every(({ x }, i) => x > (points[i - 1]?.x ?? -Infinity))) {
    const bars = curve.points.map(({ value, mean }) => ({
      label: value,
      value: mean,
      text: figure(mean),
    }));
    return <BarsCard {...heading} bars={bars} />;
  }
  return (
    <PlotCard
      {...heading}
      plot={{
        x: { title: curve.column },
        y: { title: "mean prediction" },
        series: [{ mark: "line and dots", points }],
      }}
    />
  );
}

function ShapCard({ summary }: { summary: Api["ShapSummary"] }) {
  return (
    <BarsCard
      title="SHAP summary"
      caption={`Contributions (SHAP values) to ${summary.subject}, in ${count(summary.rows, "row")}, by their mean size.`}
      bars={summary.columns.map(({ column, mean_absolute, low, high }) => ({
        label: column,
        value: mean_absolute,
        text: figure(mean_absolute),
        tip: `5th to 95th percentile: ${figure(low)} to ${figure(high)}`,
      }))}
    />
  );
}

export function InspectionCards({ evaluation }: { evaluation: Api["Evaluation"] }) {
  const { over_time, shap_summary, partial_dependence } = evaluation;
  return (
    <>
      <SegmentCards evaluation={evaluation} />
      <Cards>
        {over_time && <TimeCard curve={over_time} />}
        {shap_summary && <ShapCard summary={shap_summary} />}
        {partial_dependence.map((curve, i) => (
          <DependenceCard key={i} curve={curve} />
        ))}
      </Cards>
    </>
  );
}
