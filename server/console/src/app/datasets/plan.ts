// What the training form holds, and the spec that it stands for.
import type { Api, Sparse } from "../../api/types";

export interface ColumnChoice {
  isIgnored?: boolean;
  type?: string;
  dateOrder?: string;
}

export interface Plan {
  model: string;
  target: string;
  isAutoml: boolean;
  learner: string;
  seconds: string;
  task: Api["Task"];
  timeColumn: string;
  groupColumn: string;
  /** The chosen learner's, as typed. */
  params: Record<string, string>;
  /** By name. A Map, since a column may be called "constructor". */
  columns: Map<string, ColumnChoice>;
}

export const newPlan = (model: string): Plan => ({
  model,
  target: "",
  isAutoml: false,
  learner: "gradient_boosting",
  seconds: "30",
  task: "TASK_UNSPECIFIED",
  timeColumn: "",
  groupColumn: "",
  params: {},
  columns: new Map(),
});

function parameterOf(text: string): unknown {
  // As JSON it would be the count 1, which some hyperparameters tell from the fraction.
  if (/^1\.0+$/.test(text)) return "1.0";
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function specOf(plan: Plan): Sparse<Api["Spec"]> {
  const choices = [...plan.columns];
  const params = Object.entries(plan.params).filter(([, text]) => text.trim() !== "");
  const learning = plan.isAutoml
    ? { learner: "auto", search: { time_limit: `${Number(plan.seconds)}s` } }
    : {
        learner: plan.learner,
        params: Object.fromEntries(params.map(([key, text]) => [key, parameterOf(text.trim())])),
      };
  const hasSplitting = plan.timeColumn !== "" || plan.groupColumn !== "";
  return {
    ...learning,
    targets: plan.target ? [plan.target] : [],
    task: plan.task,
    ignored_columns: choices.flatMap(([name, { isIgnored }]) =>
      isIgnored && name !== plan.target ? [name] : [],
    ),
    columns: choices.flatMap(([name, { type, dateOrder, isIgnored }]) =>
      (type ?? dateOrder) && (!isIgnored || name === plan.target)
        ? { name, options: { type, date_order: dateOrder } }
        : [],
    ),
    splitting: hasSplitting
      ? { time_column: plan.timeColumn, group_column: plan.groupColumn }
      : undefined,
  };
}
