// Tables of scores, for an evaluation and for the folds of a cross-validation.
import type { Api } from "../api/types";
import { count, grouped, sortedEntries } from "../text/format";
import { Cards, Section } from "../ui/layout";
import { numbers, PlotCard, TableCard, words } from "./cards";
import { intervalText, leadingMetrics, meaningOf, metricNames, scoreText } from "./metrics";
import { choiceText } from "./trials";

type Evaluation = Api["Evaluation"];

/** What is undefined, what the baseline is, and how probabilities became decisions. */
function scoreNotes(evaluation: Evaluation): string[] {
  const { positive_label, threshold, best_threshold } = evaluation;
  const byReason = new Map<string, string[]>();
  for (const [name, why] of sortedEntries(evaluation.undefined_metrics))
    byReason.set(why, [...(byReason.get(why) ?? []), name]);
  const rule =
    threshold === undefined
      ? ""
      : `, predicted at a probability of ${Number(threshold.toPrecision(6))} or more`;
  return [
    ...[...byReason].map(
      ([why, names]) =>
        `${names.join(", ")} ${names.length === 1 ? "is" : "are"} undefined: ${why}`,
    ),
    evaluation.baseline_meaning,
    positive_label && `The positive class is "${positive_label}"${rule}.`,
    // Every digit, since the row that has this very probability must reach it.
    best_threshold === undefined
      ? ""
      : `On these rows, a threshold of ${best_threshold} would have cost least.`,
  ];
}

const scoreColumns = ({ metrics, intervals, baseline }: Evaluation) => [
  words<string>("metric", (name) => name),
  numbers<string>("model", (name) => scoreText(metrics, name)),
  numbers<string>("95% interval", (name) => intervalText(intervals[name])),
  numbers<string>("baseline", (name) => scoreText(baseline, name)),
];

export function AllScores({ evaluation }: { evaluation: Evaluation }) {
  return (
    <Cards>
      <TableCard
        title="All metrics"
        rows={metricNames(evaluation)}
        columns={[...scoreColumns(evaluation), words("meaning", meaningOf)]}
        notes={scoreNotes(evaluation)}
      />
    </Cards>
  );
}

export function MainScores({
  evaluation,
  ...heading
}: {
  title: string;
  caption?: string;
  evaluation: Evaluation;
}) {
  return (
    <Cards>
      <TableCard
        {...heading}
        rows={leadingMetrics(evaluation)}
        columns={scoreColumns(evaluation)}
      />
    </Cards>
  );
}

export function LaterRows({ later }: { later: Api["LaterRows"] | undefined }) {
  if (!later?.evaluation) return null;
  const { evaluation, column, training_rows } = later;
  return (
    <Section title="On later rows">
      <MainScores
        title="Scores"
        caption={`On the latest ${count(evaluation.rows, "row")} by ${column}, of a second fit on the ${grouped(training_rows)} before them.`}
        evaluation={evaluation}
      />
    </Section>
  );
}

function FoldPlot({ result, metric }: { result: Api["CrossValidation"]; metric: string }) {
  const points = result.folds.map((fold, x) => ({ x, y: fold.metrics[metric] ?? NaN, size: 1.4 }));
  return (
    <PlotCard
      title={`${metric} by fold`}
      plot={{
        x: { title: "fold", names: result.folds.map(({ fold }) => fold) },
        y: { title: metric },
        series: [
          { name: "mean", mark: "level", points: [{ x: 0, y: result.metrics[metric] ?? NaN }] },
          { mark: "dots", points },
        ],
      }}
    />
  );
}

export function FoldScores({ result }: { result: Api["CrossValidation"] }) {
  const { metrics, folds, pooled } = result;
  const scored = { metrics, main_metric: pooled?.main_metric ?? "" };
  const leading = leadingMetrics(scored);
  const several = folds.length > 1;
  return (
    <>
      <Cards>
        {several &&
          leading
            .slice(0, 3)
            .map((metric) => <FoldPlot key={metric} result={result} metric={metric} />)}
      </Cards>
      <Cards>
        <TableCard<Evaluation>
          title="Scores per fold"
          caption="The preprocessing and the model were refitted for each fold."
          rows={folds}
          columns={[
            words("fold", (fold) => fold.fold),
            numbers("rows", (fold) => grouped(fold.rows)),
            ...leading
              .slice(0, 4)
              .map((name) => numbers<Evaluation>(name, (fold) => scoreText(fold.metrics, name))),
            words("its search chose", (fold) =>
              choiceText(fold.chosen_trials, result.spec?.learner),
            ),
          ]}
        />
      </Cards>
      <Cards>
        <TableCard<string>
          title="All metrics"
          rows={metricNames(scored)}
          columns={[
            words("metric", (name) => name),
            numbers(several ? "mean" : "model", (name) => scoreText(metrics, name)),
            numbers("std deviation", (name) => scoreText(result.std_deviation, name)),
            // The intervals are of the rows scored together, which a mean over folds is not.
            numbers("95% interval", (name) =>
              several ? "" : intervalText(pooled?.intervals[name]),
            ),
            numbers("baseline", (name) => scoreText(result.baseline, name)),
            words("meaning", meaningOf),
          ]}
          notes={pooled && scoreNotes(pooled)}
        />
      </Cards>
    </>
  );
}
