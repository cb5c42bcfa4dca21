import * as Plot from "@observablehq/plot";
import { useMemo, useState } from "preact/hooks";

import { getPerformance } from "../../api/calls";
import type { Api } from "../../api/types";
import { Segments, Select } from "../../controls/fields";
import { useLoad } from "../../controls/hooks";
import { List, type ListColumn } from "../../controls/list";
import { None, Noted, Panel } from "../../controls/panels";
import { Loaded, Warnings } from "../../controls/states";
import { count, figure, grouped, timeText } from "../../text/format";
import { Chart, colour } from "../../ui/chart";
import { versionIn } from "../models/facts";
import { links } from "../routes";

type Live = Api["VersionPerformance"];

const mostPlotted = 6;

function OverTime({
  versions,
  metric,
  hours,
}: {
  versions: Live[];
  metric: string;
  hours: number;
}) {
  const periodMs = hours * 3_600_000;
  const options = useMemo((): Plot.PlotOptions => {
    const points = versions.flatMap(({ version, periods }, i) =>
      periods.map(({ start_time, rows, metrics, intervals }) => ({
        version,
        colour: colour(i),
        // Slightly apart, so that the intervals of one period do not hide each other.
        time: new Date(
          Date.parse(start_time ?? "") + 0.06 * periodMs * (i - (versions.length - 1) / 2),
        ),
        score: Number(metrics[metric]),
        ...intervals[metric],
        title: `version ${version}, from ${timeText(start_time)}\n${metric} ${figure(metrics[metric])} on ${count(rows, "row")}`,
      })),
    );
    const levels = versions.map(({ holdout }, i) => ({
      score: holdout[metric],
      colour: colour(i),
    }));
    const times = points.map(({ time }) => time.getTime());
    return {
      height: 220,
      marginLeft: 56,
      x: {
        type: "utc",
        label: "UTC",
        labelArrow: "none",
        ticks: 4,
        domain: [Math.min(...times) - 1.5 * periodMs, Math.max(...times) + 1.5 * periodMs],
      },
      y: { label: metric, labelArrow: "none", grid: true, nice: true, ticks: 5 },
      color: { type: "identity" },
      marks: [
        Plot.ruleY(levels, { y: "score", stroke: "colour", strokeDasharray: "4 4" }),
        Plot.ruleX(points, {
          x: "time",
          y1: "lower",
          y2: "upper",
          stroke: "colour",
          strokeWidth: 5,
          strokeOpacity: 0.25,
        }),
        Plot.line(points, { x: "time", y: "score", z: "version", stroke: "colour" }),
        Plot.dot(points, {
          x: "time",
          y: "score",
          fill: "colour",
          r: 3.5,
          title: "title",
          tip: true,
        }),
      ],
    };
  }, [versions, metric, periodMs]);
  return (
    <div>
      <Chart
        label={`Live ${metric} over time`}
        options={options}
        legend={[
          ...versions.map(({ version }, i) => ({ name: `version ${version}`, colour: colour(i) })),
          { name: "on its holdout", colour: "var(--soft)", shape: "dashes" },
        ]}
      />
    </div>
  );
}

function columnsFor(name: string, metric: string): ListColumn<Live>[] {
  return [
    {
      heading: "Version",
      cell: ({ version }) => (
        <a class="name" href={links.version(name, version)}>
          {name}:{version}
        </a>
      ),
    },
    {
      heading: "Predictions",
      cell: ({ predictions }) => grouped(predictions),
      isNumeric: true,
      isMinor: true,
    },
    { heading: "With outcomes", cell: ({ rows }) => grouped(rows), isNumeric: true, isMinor: true },
    {
      heading: `Live ${metric}`,
      cell: ({ metrics, intervals, worse_than_holdout, main_metric }) => {
        const interval = intervals[metric];
        const isBad = worse_than_holdout && metric === main_metric;
        return (
          <Noted note={interval && `${figure(interval.lower)} to ${figure(interval.upper)}`}>
            <b class={isBad ? "toned bad" : undefined}>{figure(metrics[metric]) || <None />}</b>
          </Noted>
        );
      },
      isNumeric: true,
    },
    {
      heading: "Holdout",
      cell: ({ holdout }) => figure(holdout[metric]) || <None />,
      isNumeric: true,
    },
    {
      heading: "Live baseline",
      cell: ({ baseline }) => figure(baseline[metric]) || <None />,
      isNumeric: true,
      isMinor: true,
    },
  ];
}

function Scores({ model }: { model: Api["ModelOverview"] }) {
  const [hours, setHours] = useState("24");
  const [chosenMetric, setMetric] = useState<string>();
  const loading = useLoad(getPerformance, [model.name, Number(hours)], 60_000);
  const scored = loading.value?.versions.filter(({ rows }) => rows > 0).reverse() ?? [];
  const isCurrent = ({ version }: Live) => Number(!!versionIn(model, version));
  const plotted = [...scored].sort((a, b) => isCurrent(b) - isCurrent(a)).slice(0, mostPlotted);
  const metrics = Object.keys(scored[0]?.metrics ?? {}).sort();
  const metric = chosenMetric ?? scored[0]?.main_metric ?? "";
  return (
    <Panel
      title="Live performance"
      caption="Logged predictions against their outcomes, with 95% confidence intervals."
      tools={
        <>
          {metrics.length > 0 && (
            <Select
              label="Live metric"
              isBare
              options={metrics}
              value={metric}
              onChange={setMetric}
            />
          )}
          <Segments
            label="Period"
            isBare
            options={[
              ["1", "Hourly"],
              ["24", "Daily"],
              ["168", "Weekly"],
            ]}
            value={hours}
            onChange={setHours}
          />
        </>
      }
    >
      <Loaded from={loading}>
        {({ versions }) =>
          scored.length === 0 ? (
            <p class="hint">
              The log has{" "}
              {count(
                versions.reduce((all, { predictions }) => all + Number(predictions), 0),
                "prediction",
              )}
              , and none has an outcome yet. Send outcomes with{" "}
              <code>fitctl logs outcomes {model.name} FILE</code>.
            </p>
          ) : (
            <>
              <OverTime hours={Number(hours)} versions={plotted} metric={metric} />
              <List
                label="Live scores"
                columns={columnsFor(model.name, metric)}
                rows={scored}
                keyOf={({ version }) => version}
                pageSize={10}
              />
              <Warnings warnings={plotted.flatMap(({ warnings }) => warnings)} />
            </>
          )
        }
      </Loaded>
    </Panel>
  );
}

export function LivePerformance({ model }: { model: Api["ModelOverview"] }) {
  if (model.logging || model.versions.some(({ live }) => live)) return <Scores model={model} />;
  return (
    <Panel title="Live performance">
      <p class="hint">
        Predictions are not being logged, so they cannot be scored on real outcomes. An admin can
        start with <code>fitctl logs enable {model.name} --key COLUMN</code>.
      </p>
    </Panel>
  );
}
