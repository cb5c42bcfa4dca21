// Training error against held-out error, as bars and as curves.
import type { Api } from "../api/types";
import { count, figure } from "../text/format";
import type { Bar } from "../ui/bars";
import { colour } from "../ui/chart";
import { Cards } from "../ui/layout";
import { type Series, type SeriesPlot, zip } from "../ui/series";
import { BarsCard, PlotCard } from "./cards";
import { hyperparameterAxis } from "./hyperparameters";

// The same in every plot.
const colours = { unseen: 0, training: 1, baseline: 9 };

const bar = (label: string, value: number | undefined, index: number): Bar[] =>
  value === undefined ? [] : [{ label, value, text: figure(value), colour: colour(index) }];

const trainingPlot = (curve: Api["TrainingCurve"]): SeriesPlot => ({
  x: { title: "iteration", spacing: "whole" },
  y: { title: "loss" },
  series: [
    {
      name: "training",
      mark: "line",
      colour: colours.training,
      points: zip(curve.iterations, curve.training_loss),
    },
    {
      name: "early-stopping validation",
      mark: "line",
      colour: colours.unseen,
      points: zip(curve.iterations, curve.validation_loss),
    },
  ],
});

function errorPlot({ key, points }: Api["ErrorCurve"], metric: string, unseen: string): SeriesPlot {
  const { axis, place } = hyperparameterAxis(
    key,
    points.map(({ value }) => value),
  );
  const series = (
    name: string,
    colour: number,
    error: "training_error" | "held_out_error",
  ): Series => ({
    name,
    colour,
    // Between words there is nothing for a line to pass through.
    mark: axis.names ? "dots" : "line and dots",
    points: points
      .map((point) => ({ x: place(point.value), y: point[error] }))
      .sort((a, b) => a.x - b.x),
  });
  return {
    x: axis,
    y: { title: metric },
    series: [
      series("training", colours.training, "training_error"),
      series(unseen, colours.unseen, "held_out_error"),
    ],
  };
}

function ErrorCards({ diagnosis }: { diagnosis: Api["Diagnosis"] }) {
  const parts = diagnosis.bias_variance;
  return (
    <Cards>
      {diagnosis.held_out_error !== undefined && (
        <BarsCard
          title="Training against held-out error"
          caption={`In ${diagnosis.metric}. A wide gap between the two suggests overfitting.`}
          bars={[
            ...bar("training", diagnosis.training_error, colours.training),
            ...bar("held out", diagnosis.held_out_error, colours.unseen),
            ...bar("baseline", diagnosis.baseline_error, colours.baseline),
          ]}
        />
      )}
      {parts && (
        <BarsCard
          title="Bias and variance"
          caption={`The squared error of fits on ${count(parts.samples, "bootstrap sample")}.`}
          bars={[
            ...bar("bias and noise", parts.bias_and_noise, 4),
            ...bar("variance", parts.variance, 2),
          ]}
        />
      )}
    </Cards>
  );
}

export function FitCards({
  version: { diagnosis, training_curve },
}: {
  version: Api["ModelVersion"];
}) {
  return (
    <>
      {diagnosis && <ErrorCards diagnosis={diagnosis} />}
      <Cards>
        {training_curve && (
          <PlotCard
            title="Training curve"
            caption="The learner's loss during training."
            plot={trainingPlot(training_curve)}
          />
        )}
        {diagnosis?.learning_curve && (
          <PlotCard
            title="Learning curve"
            caption="If the held-out error still falls, more rows will help."
            plot={errorPlot(diagnosis.learning_curve, diagnosis.metric, "held out")}
          />
        )}
        {diagnosis?.validation_curve && (
          <PlotCard
            title="Validation curve"
            caption="Scored on a validation split of the training rows."
            plot={errorPlot(diagnosis.validation_curve, diagnosis.metric, "validation")}
          />
        )}
      </Cards>
    </>
  );
}
