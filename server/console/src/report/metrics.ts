// What each metric means, and which ones to show first.
import type { Api } from "../api/types";
import { figure } from "../text/format";

export type Metrics = Readonly<Record<string, number>>;

interface Scored {
  metrics: Metrics;
  main_metric: string;
}

// Both are in the order that reports show them.
const leading = {
  accuracy: "The fraction of rows predicted correctly",
  balanced_accuracy: "Accuracy if all classes were equally common",
  roc_auc: "How often a row of a class is ranked above a row of another class",
  log_loss: "The mean negative log probability of the true class; lower is better",
  precision: "The fraction of positive predictions that were correct",
  recall: "The fraction of positive rows that were found",
  f1: "The harmonic mean of precision and recall",
  f1_macro: "The unweighted mean of the classes' F1 scores",
  cost_sensitive_accuracy: "Accuracy with each mistake weighted by its cost",
  pinball_loss: "The quantile loss, which weights the two sides unequally; lower is better",
  rmse: "The root mean squared error; lower is better",
  mae: "The mean absolute error; lower is better",
  mape: "The mean absolute error as a fraction of the target; lower is better",
  r2: "The fraction of the target's variance that is explained",
  silhouette: "How much nearer rows are to their own cluster than to the next",
  inertia: "The total cost of the rows at their cluster centers; lower is better",
  log_likelihood: "The mean log density of the rows",
  adjusted_rand_index: "Agreement of clusters and labels; 0 by chance, 1 if perfect",
  explained_variance: "The fraction of the rows' variance that the components keep",
  reconstruction_error: "A row's squared distance from its reconstruction; lower is better",
  outlier_fraction: "The fraction of rows flagged as outliers",
  policy_value: "The policy's discounted return, estimated from the logged data",
  coverage: "The fraction of states in which the log contains the policy's action",
};
const others = {
  normalized_mutual_info: "The mutual information of clusters and labels, from 0 to 1",
  mean_score: "The mean anomaly score of the rows",
  predicted_value: "The return that the model itself predicts",
  action_agreement: "The fraction of rows in which the policy picks the logged action",
  bellman_rmse: "How far action values are from reward plus next value; lower is better",
  mse: "The mean squared error; lower is better",
  rmsle: "The root mean squared error of log(1 + value); lower is better",
  poisson_deviance: "The mean deviance for counts; lower is better",
  gamma_deviance: "The mean deviance for amounts above 0; lower is better",
  tweedie_deviance: "The mean deviance for amounts with zeros; lower is better",
  mcc: "The correlation of predicted and actual classes",
  specificity: "The fraction of negative rows predicted correctly",
  false_positive_rate: "The fraction of negative rows predicted as positive",
  pr_auc: "The mean precision over all thresholds",
  brier: "The squared error of the probabilities; lower is better",
  calibration_error: "The mean distance between probability and frequency; lower is better",
  bayes_error: "The error rate implied by the model's own probabilities",
  precision_macro: "The unweighted mean of the classes' precisions",
  recall_macro: "The unweighted mean of the classes' recalls",
  precision_micro: "Precision, pooled over all rows",
  recall_micro: "Recall, pooled over all rows",
  f1_micro: "The F1 score, pooled over all rows",
};
const meanings = new Map(Object.entries({ ...leading, ...others }));
const order = [...meanings.keys()];

/** The k of a metric in the top k%, and else 0. */
const percentageOf = (metric: string) => Number(/_top_([\d.]+)/.exec(metric)?.[1] ?? 0);

export function meaningOf(metric: string): string {
  const percentage = percentageOf(metric);
  if (percentage === 0) return meanings.get(metric) ?? "";
  const ratio = metric.startsWith("lift") ? ", over that among all rows" : "";
  return `The fraction of positives among the ${percentage}% of rows that score highest${ratio}`;
}

export const isHigherBetter = (metric: string) =>
  !meaningOf(metric).endsWith("lower is better") &&
  !/^(false_positive_rate|bayes_error|error_rate|mean_cost|negative_log_likelihood)$/.test(metric);

/** The most informative first. */
export function metricNames({ metrics, main_metric }: Scored): string[] {
  const rank = (name: string) => {
    if (name === main_metric) return -1;
    return order.includes(name) ? order.indexOf(name) : order.length + percentageOf(name);
  };
  return Object.keys(metrics)
    .sort()
    .sort((a, b) => rank(a) - rank(b));
}

/** Those of metricNames() that belong in a summary. */
export function leadingMetrics(scored: Scored): string[] {
  const { metrics, main_metric } = scored;
  const names = metricNames(scored);
  const summary = names.filter((name) => {
    // Where a class is rare, it matters most how many of its rows come first.
    if (main_metric === "pr_auc" && /^(precision|lift)_top_10$/.test(name)) return true;
    // A relative error means little where values can be negative.
    if (name === "mape" && !("rmsle" in metrics)) return false;
    return name === main_metric || name in leading;
  });
  return summary.length > 0 ? summary : names;
}

/** The metric to judge a model by. Without scores it is the task's usual one, or "". */
export function mainMetric(evaluation: Scored | undefined, task?: Api["Spec"]["task"]): string {
  const usual =
    task === "TASK_CLASSIFICATION" ? "accuracy" : task === "TASK_REGRESSION" ? "rmse" : "";
  return (evaluation && leadingMetrics(evaluation)[0]) ?? usual;
}

/** Empty if the metric is absent. */
export function scoreText(metrics: Metrics, name: string): string {
  const score = metrics[name];
  // Predicting the mean has an r2 of 0, which rounding leaves as something like -3e-19.
  return name === "r2" && Math.abs(score ?? 1) < 1e-12 ? "0" : figure(score);
}

export const intervalText = (interval: Api["Interval"] | undefined) =>
  interval ? `${figure(interval.lower)} to ${figure(interval.upper)}` : "";
