// A classifier's scores by class, and its curves.
import type { Api } from "../api/types";
import { count, grouped, percent, shortFigure } from "../text/format";
import { Cards } from "../ui/layout";
import { type Point, type Series, type SeriesPlot, zip } from "../ui/series";
import { numbers, PlotCard, TableCard, words } from "./cards";
import { ConfusionCard, fewClasses } from "./confusion";
import { scoreText } from "./metrics";

type Evaluation = Api["Evaluation"];
type ClassScores = Api["ClassScores"];

const fractions = (title: string) => ({ title, includes: [0, 1] });
const diagonal = (name: string): Series => ({ name, mark: "guide", points: zip([0, 1], [0, 1]) });

const positiveClass = ({ classes, positive_label }: Evaluation) =>
  classes.find(({ label }) => label === positive_label);

/** A series for each class that has curves, in a colour that it keeps in every plot. */
const byClass = (
  { classes }: Evaluation,
  mark: Series["mark"],
  points: (scores: ClassScores) => Point[],
): Series[] =>
  classes
    .filter(({ curve, calibration }) => curve ?? calibration)
    .map((scores, colour) => ({ name: scores.label, mark, colour, points: points(scores) }));

/** Where the predictions lie on a curve of two classes. */
const operatingPoint = ({ metrics }: Evaluation, x: string, y: string): Series => ({
  name: "as predicted",
  mark: "rings",
  points: [{ x: metrics[x] ?? NaN, y: metrics[y] ?? NaN }],
});

type Rate = "thresholds" | "recall" | "precision" | "false_positive_rate";

function curvePoints({ curve }: ClassScores, x: Rate, y: Rate): Point[] {
  if (!curve) return [];
  return zip(curve[x], curve[y]).map((point, i) => ({
    ...point,
    tip: [
      `threshold: ${shortFigure(curve.thresholds[i])}`,
      `recall: ${shortFigure(curve.recall[i])}`,
      `precision: ${shortFigure(curve.precision[i])}`,
      `false positive rate: ${shortFigure(curve.false_positive_rate[i])}`,
    ].join("\n"),
  }));
}

function rocPlot(evaluation: Evaluation): SeriesPlot {
  const points = (scores: ClassScores) =>
    scores.curve ? [{ x: 0, y: 0 }, ...curvePoints(scores, "false_positive_rate", "recall")] : [];
  return {
    x: fractions("false positive rate"),
    y: fractions("recall"),
    series: [
      diagonal("chance"),
      ...byClass(evaluation, "line", points),
      operatingPoint(evaluation, "false_positive_rate", "recall"),
    ],
  };
}

// Steps, whose area is the average precision. Straight lines between the points would misstate it.
function precisionPlot(evaluation: Evaluation): SeriesPlot {
  const points = (scores: ClassScores) => {
    const curve = curvePoints(scores, "recall", "precision");
    return curve[0] ? [{ x: 0, y: curve[0].y }, ...curve] : [];
  };
  const chance = (positiveClass(evaluation)?.rows ?? NaN) / evaluation.rows;
  return {
    x: fractions("recall"),
    y: fractions("precision"),
    series: [
      { name: "chance", mark: "level", points: [{ x: 0, y: chance }] },
      ...byClass(evaluation, "steps", points),
      operatingPoint(evaluation, "recall", "precision"),
    ],
  };
}

function calibrationPlot(evaluation: Evaluation): SeriesPlot {
  const points = ({ calibration }: ClassScores) => {
    const { predicted = [], actual = [], rows = [] } = calibration ?? {};
    const all = rows.reduce((sum, size) => sum + size, 1);
    return zip(predicted, actual).map(({ x, y }, i) => ({
      x,
      y,
      size: 0.6 + 1.6 * Math.sqrt((rows[i] ?? 0) / all),
      tip: `predicted: ${percent(x)}\nobserved: ${percent(y)} of ${count(rows[i] ?? 0, "row")}`,
    }));
  };
  // Among several classes, lines through bins of a few rows each would be a tangle.
  const mark = evaluation.classes.length > 2 ? "dots" : "line and dots";
  return {
    x: fractions("predicted probability"),
    y: fractions("observed frequency"),
    series: [diagonal("ideal"), ...byClass(evaluation, mark, points)],
  };
}

function ThresholdCard({ evaluation }: { evaluation: Evaluation }) {
  const positive = positiveClass(evaluation);
  if (!positive?.curve || positive.curve.thresholds.length < 2) return null;
  const used = evaluation.threshold ?? NaN;
  return (
    <PlotCard
      title="Choosing a threshold"
      caption={`If "${positive.label}" were predicted at or above each threshold.`}
      plot={{
        x: { title: "threshold" },
        y: fractions("fraction"),
        series: [
          {
            name: "precision",
            mark: "line",
            colour: 2,
            points: curvePoints(positive, "thresholds", "precision"),
          },
          {
            name: "recall",
            mark: "line",
            colour: 1,
            points: curvePoints(positive, "thresholds", "recall"),
          },
          { name: "in use", mark: "guide", points: zip([used, used], [0, 1]) },
        ],
      }}
    />
  );
}

export function ClassCards({ evaluation }: { evaluation: Evaluation }) {
  const { classes, confusion } = evaluation;
  const few = classes.length <= fewClasses;
  const table = (
    <TableCard<ClassScores>
      title="Per-class metrics"
      caption="Each class is scored against the rest."
      rows={classes}
      columns={[
        words("class", ({ label }) => label),
        numbers("rows", ({ rows }) => grouped(rows)),
        ...["precision", "recall", "f1", "roc_auc"].map((name) =>
          numbers<ClassScores>(name, ({ metrics }) => scoreText(metrics, name)),
        ),
      ]}
    />
  );
  return (
    <>
      <Cards>
        {confusion && <ConfusionCard confusion={confusion} />}
        {few && table}
      </Cards>
      <Cards>
        <PlotCard
          title="ROC curve"
          caption="Nearer the top left is better."
          plot={rocPlot(evaluation)}
        />
        <PlotCard
          title="Precision and recall"
          caption="Nearer the top right is better."
          plot={precisionPlot(evaluation)}
        />
        <PlotCard
          title="Calibration"
          caption="A larger dot stands for more rows."
          plot={calibrationPlot(evaluation)}
        />
        <ThresholdCard evaluation={evaluation} />
      </Cards>
      <Cards>{!few && table}</Cards>
    </>
  );
}
