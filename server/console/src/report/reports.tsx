// Which cards each kind of result gets, and in what order. Each report goes below a masthead.
import "./report.css";

import type { Api } from "../api/types";
import { count, enumText, grouped, shortFigure } from "../text/format";
import { Cards, Section } from "../ui/layout";
import { SummaryBanner, VerdictBanner, WarningBanner } from "./banners";
import { ClassCards } from "./classes";
import { ColumnCards } from "./columns";
import { FitCards } from "./fit";
import { InspectionCards } from "./inspection";
import { ModelCards, ParametersCard } from "./model";
import { ProjectionCards } from "./projection";
import { ResidualCards } from "./residuals";
import { AllScores, FoldScores, LaterRows, MainScores } from "./scores";
import { SearchCards } from "./search";
import { FoldTiles, ScoreTiles } from "./tiles";

/** As in "gradient_boosting, classification of species". */
export function purposeText(spec: Api["Spec"] | undefined): string {
  if (!spec) return "";
  const { learner, task, targets } = spec;
  const predicts = task === "TASK_CLASSIFICATION" || task === "TASK_REGRESSION";
  const link = predicts ? "of" : task === "TASK_POLICY" ? "for" : "compared with";
  return `${learner}, ${enumText(task, "TASK_")}${targets.length > 0 ? ` ${link} ${targets.join(", ")}` : ""}`;
}

export function versionSubtitle({ spec, provenance, holdout }: Api["ModelVersion"]): string {
  const { origin = "", training_rows = 0, rows_before_refit = 0 } = provenance ?? {};
  const fitted = `${purposeText(spec)}. Fitted ${origin ? `by ${origin}` : `on ${count(training_rows, "row")}`}`;
  if (!holdout) return `${fitted}; no rows were held out, so it has no scores.`;
  const which =
    rows_before_refit > 0
      ? `before the refit, when it was fitted on the other ${grouped(rows_before_refit)}`
      : "that it never saw";
  return `${fitted}; scored on ${count(holdout.rows, "row")} ${which}.`;
}

export function crossValidationSubtitle({ spec, folds }: Api["CrossValidation"]): string {
  const {
    group_column,
    fold_column,
    time_column,
    leave_one_out,
    validation_fraction,
    repeats = 1,
  } = spec?.splitting ?? {};
  if (leave_one_out)
    return `${purposeText(spec)}, leaving out one ${group_column ? `value of ${group_column}` : "row"} at a time.`;
  return [
    `${purposeText(spec)}, over `,
    repeats > 1 ? `${repeats} repeats of ` : "",
    validation_fraction === undefined
      ? count(folds.length / Math.max(1, repeats), "fold")
      : `a validation set of ${shortFigure(100 * validation_fraction)}%`,
    fold_column && ` by ${fold_column}`,
    group_column && `, grouped by ${group_column}`,
    time_column && `, in the order of ${time_column}`,
    ".",
  ].join("");
}

function PredictionCards({ evaluation }: { evaluation: Api["Evaluation"] }) {
  return (
    <>
      <ClassCards evaluation={evaluation} />
      <ResidualCards evaluation={evaluation} />
      <InspectionCards evaluation={evaluation} />
    </>
  );
}

export function VersionReport({ version }: { version: Api["ModelVersion"] }) {
  const { holdout, trials, search } = version;
  return (
    <>
      <VerdictBanner version={version} />
      {holdout && <ScoreTiles evaluation={holdout} />}
      <WarningBanner warnings={[...version.warnings, ...(holdout?.warnings ?? [])]} />
      <Section title="The training rows">
        <ProjectionCards projection={version.projection} fractions={version.explained_variance} />
      </Section>
      {holdout && (
        <Section title="On held-out rows">
          <PredictionCards evaluation={holdout} />
          <AllScores evaluation={holdout} />
        </Section>
      )}
      <LaterRows later={version.later_rows} />
      <Section title="The fit">
        <FitCards version={version} />
      </Section>
      <Section title="The search">
        <SearchCards trials={trials} search={search} automl={version.spec?.learner === "auto"} />
      </Section>
      <Section title="The columns">
        <ColumnCards version={version} />
      </Section>
      <Section title="The model">
        <ModelCards version={version} />
      </Section>
    </>
  );
}

export function EvaluationReport({ evaluation }: { evaluation: Api["Evaluation"] }) {
  return (
    <>
      <SummaryBanner summary={evaluation.summary} />
      <ScoreTiles evaluation={evaluation} />
      <WarningBanner warnings={evaluation.warnings} />
      <Section title="On these rows">
        <ProjectionCards projection={evaluation.projection} />
        <PredictionCards evaluation={evaluation} />
        <AllScores evaluation={evaluation} />
      </Section>
    </>
  );
}

export function CrossValidationReport({ result }: { result: Api["CrossValidation"] }) {
  const { pooled, spec } = result;
  const repeated = (spec?.splitting?.repeats ?? 1) > 1;
  return (
    <>
      <SummaryBanner summary={pooled?.summary} />
      <FoldTiles result={result} />
      <WarningBanner warnings={[...result.warnings, ...(pooled?.warnings ?? [])]} />
      <Section title="Scores">
        <FoldScores result={result} />
      </Section>
      {pooled && (
        <Section title={`On the rows left out${repeated ? " in the first repeat" : ""}`}>
          <PredictionCards evaluation={pooled} />
          {result.folds.length > 1 && (
            <MainScores title="Pooled out-of-fold scores" evaluation={pooled} />
          )}
        </Section>
      )}
      <LaterRows later={result.later_rows} />
      <Section title="The spec">
        <Cards>
          <ParametersCard title="Parameters given" params={spec?.params ?? {}} />
        </Cards>
      </Section>
    </>
  );
}
