// A search's trials as plots, above their table.
import type { Api } from "../api/types";
import { figure } from "../text/format";
import { type Axis, spacingFor } from "../ui/axis";
import { Cards } from "../ui/layout";
import type { Point, Series, SeriesPlot } from "../ui/series";
import { PlotCard } from "./cards";
import { hyperparameterAxis, hyperparametersText } from "./hyperparameters";
import { isChosen, type Search, TrialsCard, variedKeys } from "./trials";

type Trial = Api["Trial"];

const mostHyperparameters = 8;

/** The scored trials, with a colour for each learner and the chosen ones ringed. */
function trialPlot(
  { trials, search }: Search,
  x: Axis,
  place: (trial: Trial, index: number) => number | undefined,
): SeriesPlot {
  const scored = trials.flatMap((trial, i) => {
    if (trial.score === undefined) return [];
    const params = hyperparametersText(trial.params).replaceAll(" ", "\n");
    return {
      trial,
      x: place(trial, i) ?? NaN,
      y: trial.score,
      tip: `${search.metric}: ${figure(trial.score)}\n${params}`,
    };
  });
  // Sorted, so that a learner's colour does not follow its rank while the search runs.
  const learners = [...new Set(scored.map(({ trial }) => trial.learner))].sort();
  const series = learners.map((learner, colour): Series => ({
    name: learners.length > 1 ? learner : "",
    mark: "dots",
    colour,
    points: scored.filter(({ trial }) => trial.learner === learner),
  }));
  series.push({
    name: "chosen",
    mark: "rings",
    points: scored.filter(({ trial }) => isChosen(trial)),
  });
  if (trials.filter(isChosen).length > 1)
    series.push({ name: "their ensemble", mark: "level", points: [{ x: 0, y: search.score }] });
  const wide = !search.higher_is_better && spacingFor(scored.map(({ y }) => y)) === "log";
  return { x, y: { title: search.metric, spacing: wide ? "log" : "linear" }, series };
}

const direction = ({ search }: Search) =>
  `${search.higher_is_better ? "Higher" : "Lower"} is better.`;

function ProgressCard(props: Search) {
  const better = props.search.higher_is_better ? Math.max : Math.min;
  const best: Point[] = [];
  props.trials.forEach(({ score }, i) => {
    if (score === undefined) return;
    const before = best.at(-1)?.y ?? score;
    best.push({ x: i + 1, y: before }, { x: i + 1, y: better(before, score) });
  });
  const plot = trialPlot(props, { title: "trial", spacing: "whole" }, (_, i) => i + 1);
  plot.series.unshift({ name: "best so far", mark: "guide", points: best });
  return <PlotCard title="Trials in order" caption={direction(props)} plot={plot} />;
}

function HyperparameterCard({ name, ...props }: Search & { name: string }) {
  const values = props.trials
    .filter(({ score, params }) => score !== undefined && name in params)
    .map(({ params }) => params[name]);
  const { axis, place } = hyperparameterAxis(name, values);
  const plot = trialPlot(props, axis, ({ params }) =>
    name in params ? place(params[name]) : undefined,
  );
  return <PlotCard title={`By ${name}`} plot={plot} />;
}

function CostCards(props: Search) {
  return (
    <Cards>
      <PlotCard
        title="Score against training time"
        caption={direction(props)}
        plot={trialPlot(
          props,
          { title: "seconds for one fit", spacing: "log" },
          (trial) => trial.training_seconds,
        )}
      />
      <PlotCard
        title="Score against prediction latency"
        caption="Measured in the server, excluding the network."
        plot={trialPlot(
          props,
          { title: "microseconds for one row", spacing: "log" },
          (trial) => trial.prediction_microseconds,
        )}
      />
    </Cards>
  );
}

/** Also for a running job, whose trials are the best so far, in order of rank, with none chosen. */
export function SearchCards({
  trials,
  search,
  automl,
}: Omit<Search, "search"> & { search: Search["search"] | undefined }) {
  if (!search || trials.length === 0) return null;
  const props = { trials, search, automl };
  return (
    <>
      {automl ? (
        <CostCards {...props} />
      ) : (
        <Cards>
          {trials.some(isChosen) && <ProgressCard {...props} />}
          {variedKeys(trials)
            .slice(0, mostHyperparameters)
            .map((name) => (
              <HyperparameterCard key={name} name={name} {...props} />
            ))}
        </Cards>
      )}
      <Cards>
        <TrialsCard {...props} />
      </Cards>
    </>
  );
}
