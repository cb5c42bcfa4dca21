import * as Plot from "@observablehq/plot";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import type { Api } from "../../api/types";
import { Select } from "../../controls/fields";
import { Chip, None, Panel } from "../../controls/panels";
import { Notice, Warnings } from "../../controls/states";
import { isHigherBetter, leadingMetrics, metricNames } from "../../report/metrics";
import { byteSize, figure, grouped, referenceTo, timeText, valueText } from "../../text/format";
import { Chart, colour } from "../../ui/chart";
import { sourceOf } from "../model/versions";
import { holdoutScore } from "../models/facts";
import { links } from "../routes";

type Version = Api["ModelVersion"];
type Line = [heading: string, cells: ComponentChildren[]];

function Intervals({ versions, metric }: { versions: Version[]; metric: string }) {
  const points = versions.map((version) => ({
    name: referenceTo(version),
    score: version.holdout?.metrics[metric],
    ...version.holdout?.intervals[metric],
  }));
  const longest = Math.max(...points.map(({ name }) => name.length));
  const options: Plot.PlotOptions = {
    height: 56 + 34 * points.length,
    marginTop: 8,
    marginBottom: 40,
    marginLeft: Math.min(160, 20 + 7 * longest),
    x: {
      label: `${metric} (${isHigherBetter(metric) ? "higher" : "lower"} is better)`,
      labelArrow: "none",
      grid: true,
      nice: true,
      ticks: 6,
    },
    y: { domain: points.map(({ name }) => name) },
    marks: [
      Plot.axisY({ label: null, tickSize: 0, lineWidth: 13, textOverflow: "ellipsis-start" }),
      Plot.ruleY(points, {
        y: "name",
        x1: "lower",
        x2: "upper",
        stroke: colour(0),
        strokeWidth: 6,
        strokeOpacity: 0.25,
        strokeLinecap: "round",
      }),
      Plot.dot(points, { y: "name", x: "score", fill: colour(0), r: 5 }),
      Plot.text(points, {
        y: "name",
        x: "score",
        text: ({ score }: { score?: number }) => figure(score),
        dy: -13,
      }),
    ],
  };
  return <Chart label={`The holdout ${metric} of each version`} options={options} />;
}

/** The best is marked only among scores on the same rows. */
function scoreLine(versions: Version[], metric: string, areComparable: boolean): Line {
  const scores = versions.map(({ holdout }) => holdout?.metrics[metric]);
  const known = scores.filter((score) => score !== undefined);
  const best = isHigherBetter(metric) ? Math.max(...known) : Math.min(...known);
  const hasWinner = areComparable && known.some((score) => score !== best);
  return [
    metric,
    scores.map((score) =>
      hasWinner && score === best ? <b class="toned good">{figure(score)}</b> : figure(score),
    ),
  ];
}

function Group({ title, lines }: { title: string; lines: Line[] }) {
  const filled = lines.filter(([, cells]) => cells.some(Boolean));
  if (!filled[0]) return null;
  return (
    <tbody>
      <tr>
        <th class="group" scope="rowgroup" colSpan={filled[0][1].length + 1}>
          {title}
        </th>
      </tr>
      {filled.map(([heading, cells]) => (
        <tr key={heading}>
          <th scope="row">{heading}</th>
          {cells.map((cell, i) => (
            <td key={i}>{cell === "" || cell === undefined ? <None /> : cell}</td>
          ))}
        </tr>
      ))}
    </tbody>
  );
}

export function Comparison({ result }: { result: Api["CompareVersionsResponse"] }) {
  const { model_versions: versions, differences, same_holdout } = result;
  const main = holdoutScore(versions.find(({ holdout }) => holdout))?.metric;
  const names = versions.flatMap(({ holdout }) => (holdout ? metricNames(holdout) : []));
  const metrics = [...new Set(main ? [main, ...names] : names)];
  const [chosen, setChosen] = useState("");
  const metric = metrics.includes(chosen) ? chosen : metrics[0];
  const leading = new Set(
    versions.flatMap(({ holdout }) => (holdout ? leadingMetrics(holdout) : [])),
  );
  const scores = (areLeading: boolean) =>
    metrics
      .filter((name) => leading.has(name) === areLeading)
      .map((name) => scoreLine(versions, name, same_holdout));
  const facts: Line[] = [
    ["Learner", versions.map(({ spec }) => spec?.learner)],
    ["Target", versions.map(({ spec }) => spec?.targets.join(", "))],
    ["Data", versions.map(sourceOf)],
    [
      "Training rows",
      versions.map(({ provenance }) =>
        provenance?.training_rows ? grouped(provenance.training_rows) : "",
      ),
    ],
    ["Held-out rows", versions.map(({ holdout }) => holdout && grouped(holdout.rows))],
    ["Size", versions.map(({ size_bytes }) => byteSize(size_bytes))],
    ["Created", versions.map(({ create_time }) => timeText(create_time))],
    ["Note", versions.map(({ note }) => note)],
  ];
  return (
    <>
      {same_holdout && (
        <Notice tone="good">
          All were scored on the same held-out rows, so their scores are comparable.
        </Notice>
      )}
      <Warnings warnings={result.warnings} />
      {metric && (
        <Panel
          title="Holdout scores"
          caption="With 95% confidence intervals, where the metric has them."
          tools={
            <Select label="Metric" isBare options={metrics} value={metric} onChange={setChosen} />
          }
        >
          <Intervals versions={versions} metric={metric} />
        </Panel>
      )}
      <div class="panel">
        <div class="list side-by-side" tabIndex={0} role="group" aria-label="Side by side">
          <table>
            <thead>
              <tr>
                <td />
                {versions.map((version, i) => (
                  <th key={i} scope="col">
                    <span class="chips">
                      <a class="name" href={links.version(version.name, version.version)}>
                        {referenceTo(version)}
                      </a>
                      {version.aliases.map((alias) => (
                        <Chip key={alias} tone="plain">
                          {alias}
                        </Chip>
                      ))}
                    </span>
                  </th>
                ))}
              </tr>
            </thead>
            <Group title="Versions" lines={facts} />
            <Group
              title={same_holdout ? "Scores, with the best in bold" : "Scores"}
              lines={scores(true)}
            />
            <Group
              title="Settings that differ"
              lines={differences.map(({ key, values }) => [key, values.map(valueText)])}
            />
            <Group title="Other scores" lines={scores(false)} />
          </table>
        </div>
      </div>
    </>
  );
}
