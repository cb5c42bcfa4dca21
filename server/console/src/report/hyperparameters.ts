// The values of a hyperparameter, which may be numbers or words.
import { sortedEntries, valueText } from "../text/format";
import { type Axis, spacingFor } from "../ui/axis";

/** As in "alpha=0.1 l1_ratio=0.5". */
export const hyperparametersText = (params: Readonly<Record<string, unknown>>) =>
  sortedEntries(params)
    .map(([key, value]) => `${key}=${valueText(value)}`)
    .join(" ");

/** Numbers lie where they belong. If any value is not one, all lie side by side. */
export function hyperparameterAxis(
  title: string,
  values: readonly unknown[],
): { axis: Axis; place: (value: unknown) => number } {
  const numeric = values.filter((value) => typeof value === "number");
  if (numeric.length === values.length)
    return { axis: { title, spacing: spacingFor(numeric) }, place: Number };
  const names = [...new Set(values.map(valueText))];
  return { axis: { title, names }, place: (value) => names.indexOf(valueText(value)) };
}
