// A search's trials, or the leaderboard of AutoML, as a table.
import type { Api } from "../api/types";
import { count, durationText, enumText, figure, grouped, percent, valueText } from "../text/format";
import type { Column } from "../ui/table";
import { numbers, TableCard, words } from "./cards";
import { hyperparametersText } from "./hyperparameters";

type Trial = Api["Trial"];
type NumberedTrial = Trial & { number: number };

export interface Search {
  trials: readonly Trial[];
  search: Api["SearchSummary"];
  automl: boolean;
}

export const isChosen = (trial: Trial) => trial.weight > 0;

export const variedKeys = (trials: readonly Trial[]) =>
  [...new Set(trials.flatMap(({ params }) => Object.keys(params)))].sort();

/** The hyperparameters of the chosen trial, or an ensemble's learners with their weights. */
export function choiceText(trials: readonly Trial[], knownLearner?: string): string {
  const chosen = trials.filter(isChosen);
  const [first] = chosen;
  if (!first) return "";
  if (chosen.length === 1) {
    const text = hyperparametersText(first.params);
    if (text === "") return first.learner;
    return first.learner === knownLearner || "learner" in first.params
      ? text
      : `${first.learner} with ${text}`;
  }
  const totals = new Map<string, number>();
  for (const { learner, weight } of chosen)
    totals.set(learner, (totals.get(learner) ?? 0) + weight);
  const parts = [...totals]
    .sort(([, a], [, b]) => b - a)
    .map(([learner, weight]) => `${Math.round(100 * weight)}% ${learner}`);
  return `an ensemble of ${chosen.length} models: ${parts.join(", ")}`;
}

const errorText = ({ error, dropped }: Trial) =>
  error && `${dropped ? "dropped" : "failed"}: ${error}`;

function captionOf({ trials, search: { metric, folds }, automl }: Search): string {
  const noun = automl ? "candidate" : "trial";
  if (!trials.some(isChosen)) return `The best ${count(trials.length, noun)} so far, by ${metric}.`;
  if (folds === 0) return "The first model, with no time to compare others.";
  const rows = folds === 1 ? "on a validation split" : `over ${count(folds, "fold")}`;
  return `${count(trials.length, noun)}, compared by ${metric} ${rows} of the training rows.`;
}

function notesOf({ trials, search, automl }: Search): string[] {
  const chosen = trials.filter(isChosen);
  if (search.folds === 0 || chosen.length === 0) return [];
  const failed = trials.filter(({ score, dropped }) => score === undefined && !dropped);
  return [
    `Chose ${choiceText(trials, automl ? undefined : chosen[0]?.learner)}.`,
    `Its ${search.metric} there is ${figure(search.score)}, which is optimistic because it is the best of many.`,
    chosen.length > 1
      ? "The columns, parameters and coefficients shown are those of its highest-weighted member."
      : "",
    failed[0]
      ? `${count(failed.length, "trial")} failed${failed.length > 1 ? ", the first with" : ""}: ${failed[0].error}`
      : "",
  ];
}

const leaderboardColumns = (metric: string): Column<NumberedTrial>[] => [
  words("learner", (trial) => trial.learner),
  numbers(metric, (trial) => figure(trial.score)),
  numbers("weight", (trial) => (isChosen(trial) ? percent(trial.weight) : "")),
  numbers("fit", ({ training_seconds: time }) => (time === undefined ? "" : durationText(time))),
  numbers("predict", ({ prediction_microseconds: time }) =>
    time === undefined ? "" : durationText(time / 1e6),
  ),
  words("explainability", ({ explainability }) =>
    enumText(explainability, "EXPLAINABILITY_").replace("unspecified", ""),
  ),
  words("hyperparameters", (trial) =>
    `${hyperparametersText(trial.params)} ${trial.error && `(${errorText(trial)})`}`.trim(),
  ),
];

function trialColumns({ trials, search }: Search): Column<NumberedTrial>[] {
  const keys = variedKeys(trials);
  const ownColumns = keys.map((key) =>
    words<NumberedTrial>(key, ({ params }) => valueText(params[key])),
  );
  const finished = trials.some(isChosen);
  return [
    numbers(finished ? "trial" : "rank", (trial) => grouped(trial.number)),
    numbers(search.metric, (trial) => figure(trial.score)),
    numbers("std deviation", (trial) => figure(trial.std_deviation)),
    ...(keys.length <= 4
      ? ownColumns
      : [words<NumberedTrial>("hyperparameters", ({ params }) => hyperparametersText(params))]),
    words("", errorText),
  ];
}

/** The chosen trials first, then the others from the best down. */
export function TrialsCard(props: Search) {
  const { trials, search, automl } = props;
  const loss = ({ score }: Trial) =>
    score === undefined ? Number.MAX_VALUE : search.higher_is_better ? -score : score;
  const rows = trials
    .map((trial, i) => ({ ...trial, number: i + 1 }))
    .sort((a, b) => Number(isChosen(b)) - Number(isChosen(a)) || loss(a) - loss(b));
  return (
    <TableCard
      title={automl ? "Leaderboard" : "Trials"}
      caption={captionOf(props)}
      rows={rows}
      columns={automl ? leaderboardColumns(search.metric) : trialColumns(props)}
      isStressed={isChosen}
      pageSize={30}
      notes={notesOf(props)}
    />
  );
}
