import type { ComponentChildren } from "preact";

import { getExperiment, getPerformance } from "../../api/calls";
import type { Api } from "../../api/types";
import { useLoad } from "../../controls/hooks";
import { List, type ListColumn } from "../../controls/list";
import { None } from "../../controls/panels";
import { Failure, Loaded, Message, Notice } from "../../controls/states";
import { capitalized, count, durationText, figure, grouped, percent } from "../../text/format";
import { fractionText, kindOf } from "../models/facts";
import { links } from "../routes";
import { comparisonText } from "./change";

interface Props {
  model: Api["ModelOverview"];
  alias: string;
  experiment: Api["Experiment"];
  /** Its buttons. */
  children: ComponentChildren;
}

const columnsFor = (name: string): ListColumn<Api["ExperimentSide"]>[] => [
  {
    heading: "Since it began",
    cell: ({ model }) => (
      <a class="name" href={links.version(name, model.slice(name.length + 1))}>
        {model}
      </a>
    ),
  },
  { heading: "Calls", cell: ({ calls }) => grouped(calls), isNumeric: true },
  { heading: "Errors", cell: ({ errors }) => grouped(errors), isNumeric: true },
  {
    heading: "Mean latency",
    cell: ({ calls, mean_seconds }) => (Number(calls) > 0 ? durationText(mean_seconds) : <None />),
    isNumeric: true,
  },
];

function agreementText(report: Api["ExperimentReport"]): string {
  const { compared_rows, disagreement, mean_difference, skipped_calls } = report;
  const findings = [
    disagreement !== undefined && `${percent(disagreement)} of the labels differ`,
    mean_difference !== undefined && `the mean absolute difference is ${figure(mean_difference)}`,
  ].filter(Boolean);
  const skipped = Number(skipped_calls) > 0 ? ` It skipped ${count(skipped_calls, "call")}.` : "";
  return `On ${count(compared_rows, "row")} that both predicted, ${findings.join(", and ")}.${skipped}`;
}

function LiveVerdict({ name, alias }: { name: string; alias: string }) {
  const { value, error } = useLoad(getPerformance, [`${name}@${alias}`, 24], 60_000);
  const live = value?.comparisons.find((comparison) => comparison.alias === alias);
  if (live?.refusal)
    return (
      <p class="hint">
        The live gate would refuse it now: <Message text={live.refusal.message} />
      </p>
    );
  if (live?.comparison)
    return <Notice tone="good">Better on real outcomes: {comparisonText(live.comparison)}</Notice>;
  return <Failure error={error} />;
}

export function ExperimentResults({ model, alias, experiment, children }: Props) {
  const loading = useLoad(getExperiment, [`${model.name}@${alias}`], 10_000);
  const verb = experiment.kind === "EXPERIMENT_KIND_CANARY" ? "serves" : "gets copies of";
  return (
    <div class="inset stack">
      <header>
        <h3>
          {capitalized(kindOf(experiment))}: version {experiment.version} {verb}{" "}
          {fractionText(experiment.fraction)} of the calls
        </h3>
        {children}
      </header>
      <Loaded from={loading}>
        {(report) => (
          <>
            <List
              label="Experiment"
              columns={columnsFor(model.name)}
              rows={[report.present ?? [], report.candidate ?? []].flat()}
              keyOf={(side) => side.model}
            />
            {Number(report.compared_rows) > 0 && <p>{agreementText(report)}</p>}
          </>
        )}
      </Loaded>
      {model.logging && <LiveVerdict name={model.name} alias={alias} />}
    </div>
  );
}
