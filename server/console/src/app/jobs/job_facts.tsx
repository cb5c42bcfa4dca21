import type { Api } from "../../api/types";
import { Chip } from "../../controls/panels";
import { elapsedText } from "../../controls/time";
import { capitalized, enumText } from "../../text/format";
import type { Tone } from "../../ui/layout";

type Job = Api["Job"];

const tones: Partial<Record<Job["state"], Tone>> = {
  JOB_STATE_RUNNING: "plain",
  JOB_STATE_SUCCEEDED: "good",
  JOB_STATE_FAILED: "bad",
};

export function JobState({ job }: { job: Job }) {
  return <Chip tone={tones[job.state]}>{capitalized(enumText(job.state, "JOB_STATE_"))}</Chip>;
}

export function titleOf({ kind, model, retraining }: Job): string {
  if (kind === "JOB_KIND_CROSS_VALIDATE") return "Cross-validation";
  return `${retraining ? "Retrain" : "Train"} ${model}`;
}

export const datasetOf = ({ dataset, dataset_version }: Job) =>
  dataset_version ? `${dataset}:${dataset_version}` : dataset;

/** Empty until it has ended. */
export const durationOf = ({ start_time, end_time }: Job) =>
  start_time && end_time ? elapsedText((Date.parse(end_time) - Date.parse(start_time)) / 1000) : "";

export const progressText = ({ progress }: Job) => `${Math.floor(100 * progress)}%`;
