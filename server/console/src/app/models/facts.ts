// What several views read from a model's overview.
import type { Api } from "../../api/types";
import { mainMetric } from "../../report/metrics";
import { enumText } from "../../text/format";

type Model = Api["ModelOverview"];

export const versionIn = (model: Model, number: number | undefined) =>
  model.versions.find(({ model_version }) => model_version?.version === number);

/** The version that stands for the model: that of "prod", or of another alias, or the newest. */
export function leadingVersion(model: Model) {
  const alias = model.aliases.find(({ alias }) => alias === "prod") ?? model.aliases[0];
  return versionIn(model, alias?.version) ?? model.versions.at(-1);
}

export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

/** Rows by the hour. A version that is only a shadow would count the same rows again. */
export function trafficOf(model: Model): number[] {
  const isOnlyShadow = (number: number | undefined) =>
    !model.aliases.some(({ version }) => version === number) &&
    model.aliases.some(
      ({ experiment }) =>
        experiment?.kind === "EXPERIMENT_KIND_SHADOW" && experiment.version === number,
    );
  const hours: number[] = [];
  for (const { model_version, hourly_rows } of model.versions) {
    if (isOnlyShadow(model_version?.version)) continue;
    hourly_rows.forEach((rows, hour) => (hours[hour] = (hours[hour] ?? 0) + rows));
  }
  return hours;
}

export function holdoutScore(version: Api["ModelVersion"] | undefined) {
  if (!version?.holdout) return undefined;
  const metric = mainMetric(version.holdout, version.spec?.task);
  const value = version.holdout.metrics[metric];
  return value === undefined ? undefined : { metric, value };
}

export function liveScore(live: Api["VersionPerformance"] | undefined) {
  const value = live?.metrics[live.main_metric];
  return live && value !== undefined ? { metric: live.main_metric, value } : undefined;
}

export function purposeOf(version: Api["ModelVersion"] | undefined): string {
  const { targets = [], learner = "" } = version?.spec ?? {};
  return [targets.join(", "), learner || version?.provenance?.origin].filter(Boolean).join(" · ");
}

export const kindOf = ({ kind }: Api["Experiment"]) => enumText(kind, "EXPERIMENT_KIND_");

export const fractionText = (fraction: number) => `${Number((100 * fraction).toPrecision(4))}%`;

export const pValueText = (p: number) => (p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`);
