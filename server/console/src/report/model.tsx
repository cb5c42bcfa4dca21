// What a version learned, and where it came from.
import type { Api } from "../api/types";
import { byteSize, enumText, figure, grouped, sortedEntries, timeText } from "../text/format";
import { Card, Cards } from "../ui/layout";
import { numbers, PairsCard, TableCard, useFirst, words } from "./cards";

type Version = Api["ModelVersion"];

function CoefficientsCard({
  version: { coefficients, labels, params, spec },
}: {
  version: Version;
}) {
  const outputs = [...new Set(coefficients.map(({ output }) => output))];
  const classifies = labels.length > 0;
  const exposed = Boolean(spec?.exposure_column);
  const scale = () => {
    if (params.family || spec?.target_transform === "TARGET_TRANSFORM_LOG")
      return `for the natural logarithm of the ${exposed ? "rate" : "prediction"}`;
    if (exposed) return "for the rate";
    return classifies && outputs.length === 1
      ? `for the score of "${outputs.join()}"`
      : "in the columns' own units";
  };
  return (
    <TableCard<Api["Coefficient"]>
      title={`Coefficients, ${scale()}`}
      rows={coefficients}
      columns={[
        words(classifies ? "class" : "target", ({ output }) => (outputs.length > 1 ? output : "")),
        words("term", ({ term }) => term),
        numbers("estimate", ({ estimate }) => figure(estimate)),
        numbers("std error", ({ std_error }) => figure(std_error)),
        numbers(classifies || params.family === "poisson" ? "z" : "t", ({ statistic }) =>
          figure(statistic),
        ),
        numbers("p", ({ p_value }) => pValueText(p_value)),
      ]}
    />
  );
}

function pValueText(value: number | string | undefined): string {
  if (value === undefined) return "";
  const p = Number(value);
  return p === 0 ? "0" : p < 1e-4 ? p.toExponential(1) : p.toPrecision(2);
}

function RulesCard({ rules }: { rules: readonly string[] }) {
  const [shown, more] = useFirst(rules, 200);
  if (rules.length === 0) return null;
  return (
    <Card title="Rules">
      <pre>{shown.join("\n")}</pre>
      {more}
    </Card>
  );
}

const isWhole = (value: number) => Number.isSafeInteger(value);

function LearnedCard({ learned }: { learned: Api["LearnedTable"] }) {
  const columns = learned.table?.columns ?? [];
  const length = Math.max(
    0,
    ...columns.map((column) => column.strings.length + column.numbers.length),
  );
  return (
    <TableCard
      title={learned.title}
      rows={Array.from({ length }, (_, row) => row)}
      pageSize={20}
      columns={columns.map(({ name, strings, numbers: values }) => {
        if (values.length === 0) return words<number>(name, (row) => strings[row]);
        // The numbers of a column lose their decimals only if none has any.
        const text = values.every(isWhole) ? grouped : figure;
        return numbers<number>(name, (row) => text(values[row] ?? NaN));
      })}
    />
  );
}

function dataText({ dataset, dataset_version, file_name }: Api["Provenance"]): string {
  if (dataset === "") return file_name;
  return `dataset:${dataset}${dataset_version > 0 ? `:${dataset_version}` : ""}`;
}

function factsOf(version: Version): [string, string][] {
  const { provenance, spec } = version;
  const facts: [string, string | undefined | false][] = [
    ["model id", version.model_id],
    ["aliases", version.aliases.join(", ")],
    [
      "tags",
      sortedEntries(version.tags)
        .map((tag) => tag.join("="))
        .join(", "),
    ],
    ["note", version.note],
    ["created", timeText(version.create_time)],
    ["created by", version.actor],
    ["continues", version.parent],
    ["retrained from", provenance?.retrained_from],
    ["imported from", provenance?.origin],
    ["job", provenance?.job_id],
    ["trained on", provenance && dataText(provenance)],
    ["data SHA-256", provenance?.data_hash],
    ["duplicate rows", provenance?.duplicate_rows ? grouped(provenance.duplicate_rows) : ""],
    ["holds training rows", version.holds_training_rows && "yes; its file reveals them"],
    ["weight column", spec?.weight_column],
    ["exposure column", spec?.exposure_column],
    ["target transform", spec?.target_transform === "TARGET_TRANSFORM_LOG" && "log"],
    ["calibrated", spec?.decision?.calibrate && "on out-of-fold predictions"],
    [
      "refitted",
      Boolean(provenance?.rows_before_refit) &&
        "on all rows; scores, verdict and intervals are from the fit before",
    ],
    ["group column", spec?.splitting?.group_column],
    ["time column", spec?.splitting?.time_column],
    ["seed", spec?.seed.toString()],
    ["threshold", version.threshold?.toString()],
    [
      "stopped",
      version.stop_reason !== "STOP_REASON_UNSPECIFIED" &&
        enumText(version.stop_reason, "STOP_REASON_"),
    ],
    ["iterations", version.iterations > 0 && grouped(version.iterations)],
    ...sortedEntries(version.statistics).map(([name, value]): [string, string] => [
      name,
      isWhole(value) ? grouped(value) : figure(value),
    ]),
    ["size", byteSize(version.size_bytes)],
  ];
  return facts.map(([name, value]) => [name, typeof value === "string" ? value : ""]);
}

/** With every digit, so that they can be given again. */
export function ParametersCard({
  title,
  params,
}: {
  title: string;
  params: Readonly<Record<string, unknown>>;
}) {
  const exact = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  return (
    <PairsCard
      title={title}
      pairs={sortedEntries(params).map(([name, value]) => [name, exact(value)])}
    />
  );
}

export function ModelCards({ version }: { version: Version }) {
  return (
    <>
      <Cards>
        <CoefficientsCard version={version} />
      </Cards>
      <Cards>
        <RulesCard rules={version.rules} />
      </Cards>
      {version.learned.map((learned, i) => (
        <Cards key={i}>
          <LearnedCard learned={learned} />
        </Cards>
      ))}
      <Cards>
        <ParametersCard title="Parameters" params={version.params} />
        <PairsCard title="This version" pairs={factsOf(version)} />
      </Cards>
    </>
  );
}
