import type { Api } from "../../api/types";
import { Stat, Stats } from "../../controls/panels";
import { Message, Notice, Warnings } from "../../controls/states";
import { count, figure, percent, shortFigure } from "../../text/format";
import { Bars } from "../../ui/bars";
import { colour } from "../../ui/chart";
import { fractionText, sum } from "../models/facts";
import { coverage, type Prediction } from "./prediction";
import type { Input } from "./schema";

type Row = Api["Row"];

const mostBars = 10;
const extraColumn = /^(probability_|in_set_|contribution_|words_|base_value|lower|upper)/;

/** The outputs whose names start with `prefix`, by the rest of their names. */
const outputsOf = (row: Row, prefix: string) =>
  Object.entries(row).flatMap(([key, value]) =>
    key.startsWith(prefix) ? [{ label: key.slice(prefix.length), value: Number(value) }] : [],
  );

/** All with the decimals that give the largest three digits, so that they line up. */
function signedFormat(values: number[]) {
  const largest = Math.max(...values.map(Math.abs)) || 1;
  const decimals = Math.min(12, Math.max(0, 2 - Math.floor(Math.log10(largest))));
  return new Intl.NumberFormat("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: "exceptZero",
  });
}

function intervalText(row: Row, output: string): string | undefined {
  if (!output.startsWith("prediction")) return undefined;
  const suffix = output.slice("prediction".length);
  const [lower, upper] = [row[`lower${suffix}`], row[`upper${suffix}`]];
  const level = fractionText(coverage);
  if (lower !== undefined)
    return `${level} prediction interval: ${figure(Number(lower))} to ${figure(Number(upper))}`;
  const labels = outputsOf(row, "in_set_").flatMap(({ label, value }) => (value ? label : []));
  return labels.length > 0 ? `${level} prediction set: ${labels.join(", ")}` : undefined;
}

function Probabilities({ row }: { row: Row }) {
  const all = outputsOf(row, "probability_");
  if (all.length === 0) return null;
  const isCut = all.length > mostBars;
  const shown = isCut ? all.sort((a, b) => b.value - a.value).slice(0, mostBars) : all;
  return (
    <div class="stack tight">
      <h3>{isCut ? `The ${mostBars} highest probabilities` : "Probabilities"}</h3>
      <Bars bars={shown.map((bar) => ({ ...bar, text: percent(bar.value) }))} />
    </div>
  );
}

function Contributions(props: {
  row: Row;
  inputs: Input[];
  suffix: string;
  explanation: Api["Explanation"];
}) {
  const { row, inputs, suffix, explanation } = props;
  const all = inputs
    .map(({ name }) => ({ label: name, value: Number(row[`contribution_${name}${suffix}`] ?? 0) }))
    .sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const total = (parts: typeof all) => sum(parts.map(({ value }) => value));
  const rest = all.length > mostBars ? all.slice(mostBars - 1) : [];
  const shown = all.slice(0, all.length - rest.length);
  if (rest.length > 0) shown.push({ label: count(rest.length, "other input"), value: total(rest) });
  const signed = signedFormat(shown.map(({ value }) => value));
  const base = Number(row[`base_value${suffix}`]);
  return (
    <div class="stack tight">
      <div>
        <h3>Explanation{suffix && ` of ${suffix.slice(1)}`}</h3>
        <p class="hint">
          {explanation.budget > 0 ? "Sampled SHAP" : "SHAP"} values. They take {explanation.subject}{" "}
          from its base value of {figure(base)} to {figure(base + total(all))}.
        </p>
      </div>
      <Bars
        bars={shown.map((bar) => ({
          ...bar,
          text: signed.format(bar.value),
          colour: colour(bar.value < 0 ? 1 : 0),
        }))}
      />
      {inputs.map(({ name }) => {
        const words = row[`words_${name}${suffix}`];
        return (
          typeof words === "string" &&
          words && (
            <p key={name} class="hint">
              Words in {name}: {words}
            </p>
          )
        );
      })}
    </div>
  );
}

export function PredictionResult({
  prediction,
  inputs,
}: {
  prediction: Prediction;
  inputs: Input[];
}) {
  const { rows, explanation, inputs: counts = [], warnings = [] } = prediction.response;
  const row = rows[0] ?? {};
  const unseen = counts.filter((column) => column.unseen > 0).map(({ column }) => column);
  return (
    <>
      <div class="answer" aria-live="polite" aria-atomic="true">
        <Stats>
          {Object.entries(row)
            .filter(([key]) => !extraColumn.test(key))
            .map(([key, value]) => (
              <Stat key={key} label={key === "prediction" ? "" : key} note={intervalText(row, key)}>
                {typeof value === "number" ? shortFigure(value) : String(value)}
              </Stat>
            ))}
        </Stats>
      </div>
      {unseen.length > 0 && (
        <Notice tone="doubt">Training never saw this value of {unseen.join(", ")}.</Notice>
      )}
      <Warnings warnings={warnings} />
      <Probabilities row={row} />
      {explanation &&
        outputsOf(row, "base_value").map(({ label }) => (
          <Contributions
            key={label}
            row={row}
            inputs={inputs}
            suffix={label}
            explanation={explanation}
          />
        ))}
      {prediction.refusals.map((text) => (
        <p key={text} class="hint">
          <Message text={text} />
        </p>
      ))}
    </>
  );
}
