// A change of an alias in words, before it is made.
import { useLayoutEffect, useRef } from "preact/hooks";

import { ConnectionError } from "../../api/http";
import type { Api } from "../../api/types";
import { Failure, Notice, Warnings } from "../../controls/states";
import { count, figure } from "../../text/format";
import { fractionText, kindOf, pValueText } from "../models/facts";

type Change = Api["AliasChange"];

export function comparisonText(comparison: Api["Comparison"]): string {
  const { candidate, metric, candidate_score, present, present_score, rows, p_value } = comparison;
  return (
    `${candidate} has ${metric} ${figure(candidate_score)} on ${count(rows, "row")}, against ` +
    `${figure(present_score)} for ${present || "its baseline"} (${pValueText(p_value)}).`
  );
}

function consequenceOf({ model, alias, action, previous_version, version, experiment }: Change) {
  const name = `${model}@${alias}`;
  if (experiment && action === "ALIAS_ACTION_END_EXPERIMENT")
    return `The ${kindOf(experiment)} of version ${experiment.version} will end, and version ${version} will serve all calls to ${name}.`;
  if (experiment && action === "ALIAS_ACTION_START_EXPERIMENT") {
    const calls = `${fractionText(experiment.fraction)} of the calls to ${name}`;
    return experiment.kind === "EXPERIMENT_KIND_CANARY"
      ? `Version ${experiment.version} will serve ${calls}, and version ${version} the rest.`
      : `Version ${experiment.version} will get copies of ${calls}. Callers still get the predictions of version ${version}.`;
  }
  if (previous_version === 0)
    return `${name} will be created, and version ${version} will serve its calls.`;
  if (previous_version === version)
    return `${name} already points at version ${version}, and will stay there.`;
  return `Version ${version} will serve all calls to ${name}, in place of version ${previous_version}.`;
}

/** It takes the focus, so that it is read out, and a second Enter confirms nothing by accident. */
export function ChangePreview({ change, ending }: { change: Change; ending?: Api["Experiment"] }) {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => frame.current?.focus(), []);
  const { model, previous_version, version, comparison } = change;
  return (
    <div class="stack" ref={frame} tabIndex={-1}>
      {previous_version !== version && (
        <p class="move" aria-hidden="true">
          <span>{previous_version ? `${model}:${previous_version}` : "nothing"}</span>→
          <b>
            {model}:{version}
          </b>
        </p>
      )}
      <p>
        {consequenceOf(change)}
        {ending && ` The present ${kindOf(ending)} of version ${ending.version} will end.`}
      </p>
      {comparison && <Notice tone="good">It passes the gate: {comparisonText(comparison)}</Notice>}
      <Warnings warnings={change.warnings} />
    </div>
  );
}

export function ChangeFailure({ error }: { error: Error | undefined }) {
  if (!(error instanceof ConnectionError)) return <Failure error={error} />;
  return (
    <Notice tone="bad">
      {error.message} If you had confirmed, the change may have been made: the history will show it.
    </Notice>
  );
}
