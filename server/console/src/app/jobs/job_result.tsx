import type { Api } from "../../api/types";
import { LinkButton } from "../../controls/buttons";
import { Panel, Stat, Stats } from "../../controls/panels";
import { Message, Notice, Warnings } from "../../controls/states";
import { CrossValidationReport } from "../../report/reports";
import { capitalized, count, enumText, figure, referenceTo } from "../../text/format";
import { comparisonText } from "../aliases/change";
import { holdoutScore } from "../models/facts";
import { links } from "../routes";
import { datasetOf } from "./job_facts";

function Trained({ version }: { version: Api["ModelVersion"] }) {
  const { name, holdout, diagnosis } = version;
  const score = holdoutScore(version);
  return (
    <Panel
      title={`Stored as ${referenceTo(version)}`}
      tools={
        <>
          <LinkButton href={links.version(name, version.version, "/try")}>Try a row</LinkButton>
          <LinkButton kind="primary" href={links.version(name, version.version)}>
            Read the report
          </LinkButton>
        </>
      }
    >
      {score && holdout && (
        <Stats>
          <Stat label={`Holdout ${score.metric}`} note={count(holdout.rows, "row")}>
            {figure(score.value)}
          </Stat>
          {score.metric in holdout.baseline && (
            <Stat label="Baseline">{figure(holdout.baseline[score.metric])}</Stat>
          )}
          {diagnosis && (
            <Stat
              label="Verdict"
              tone={diagnosis.verdict === "VERDICT_GOOD_FIT" ? "good" : "doubt"}
            >
              {capitalized(enumText(diagnosis.verdict, "VERDICT_"))}
            </Stat>
          )}
        </Stats>
      )}
      {diagnosis && (
        <p>
          <Message text={diagnosis.summary} />
        </p>
      )}
      <Warnings warnings={version.warnings} />
    </Panel>
  );
}

function Gate({
  retraining: { alias, promoted, comparison, refusal },
}: {
  retraining: Api["Retraining"];
}) {
  if (promoted)
    return (
      <Notice tone="good">
        It was promoted to {alias}. {comparison && comparisonText(comparison)}
      </Notice>
    );
  return refusal ? (
    <Notice tone="doubt">
      It was not promoted: <Message text={refusal.message} />
    </Notice>
  ) : null;
}

export function JobResult({ job }: { job: Api["Job"] }) {
  if (job.state !== "JOB_STATE_SUCCEEDED")
    return (
      <Panel
        title={job.state === "JOB_STATE_CANCELLED" ? "The job was cancelled" : "The job failed"}
        caption="It stored nothing."
        tools={
          job.dataset && (
            <LinkButton href={links.dataset(datasetOf(job))}>Back to the dataset</LinkButton>
          )
        }
      >
        {job.state === "JOB_STATE_FAILED" && (
          <Notice tone="bad">
            <Message text={job.error?.message ?? ""} />
          </Notice>
        )}
      </Panel>
    );
  if (job.erased)
    return (
      <Notice tone="plain">
        Its version or data has been deleted since, and with it the details of the result.
      </Notice>
    );
  return (
    <>
      {job.retraining && <Gate retraining={job.retraining} />}
      {job.model_version && <Trained version={job.model_version} />}
      {job.cross_validation && (
        <div class="report">
          <CrossValidationReport result={job.cross_validation} />
        </div>
      )}
    </>
  );
}
