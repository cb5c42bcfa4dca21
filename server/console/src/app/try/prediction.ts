import { predict } from "../../api/calls";
import { ApiError } from "../../api/http";
import type { Api } from "../../api/types";
import type { Cells, Extra } from "./schema";

export const coverage = 0.9;

export interface Prediction {
  response: Api["PredictRowsResponse"];
  /** The extras that the model gave. */
  extras: Extra[];
  /** Why it did not give the others. */
  refusals: string[];
}

export function requestFor(cells: Cells, extras: readonly Extra[]): Api["PredictRowsRequest"] {
  const outputs = extras.filter((extra) => extra !== "interval");
  return {
    rows: [Object.fromEntries(cells)],
    outputs: outputs.length > 0 ? ["prediction", ...outputs] : undefined,
    interval: extras.includes("interval") ? coverage : undefined,
  };
}

const isRefusal = (error: unknown): error is ApiError =>
  error instanceof ApiError && error.status === 400;

/** With as many of the extras as the model can give. Rows made up by hand are no sign of drift. */
export async function predictRow(
  model: string,
  cells: Cells,
  wanted: Extra[],
): Promise<Prediction> {
  const ask = (extras: Extra[]) =>
    predict(model, { ...requestFor(cells, extras), skip_drift: true });
  try {
    return { response: await ask(wanted), extras: wanted, refusals: [] };
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  const result: Prediction = { response: await ask([]), extras: [], refusals: [] };
  for (const extra of wanted) {
    try {
      result.response = await ask([...result.extras, extra]);
      result.extras.push(extra);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      result.refusals.push(`No ${extra}: ${error.message}`);
    }
  }
  return result;
}
