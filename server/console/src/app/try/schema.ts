// What a form needs to know of a model's inputs, and how its texts become a row.
import type { ModelMetadata } from "../../api/calls";
import type { Api } from "../../api/types";
import { count } from "../../text/format";
import { boundText, dateText } from "../datasets/profile";

export interface Input {
  name: string;
  kind: "number" | "word" | "text" | "array";
  /** A typical value. */
  initial: string;
  hint?: string;
  range?: { min: number; max: number; step: number };
  categories?: string[];
  /** Whether `categories` has all that training saw. */
  isComplete?: boolean;
}

export type Extra = "probabilities" | "interval" | "explanation";

export interface Schema {
  inputs: Input[];
  /** What to ask for beside the prediction. The model may yet refuse some. */
  extras: Extra[];
}

export type Cell = string | number | unknown[] | null;
export type Cells = [name: string, value: Cell][];

function numberInput(name: string, { min, max, mean, quantiles }: Api["NumberProfile"]): Input {
  const median = quantiles[quantiles.length >> 1] ?? mean;
  // Quantiles are interpolated, so even those of whole numbers are not all whole.
  const isWhole =
    Number.isInteger(min) &&
    Number.isInteger(max) &&
    2 * quantiles.filter(Number.isInteger).length > quantiles.length;
  const step = isWhole ? 1 : 10 ** Math.floor(Math.log10((max - min) / 100));
  return {
    name,
    kind: "number",
    initial: String(isWhole ? Math.round(median) : Number(median.toPrecision(6))),
    hint: `${boundText(min)} to ${boundText(max)} in training`,
    range: max > min ? { min, max, step } : undefined,
  };
}

const zeros = ([length, ...rest]: number[]): unknown =>
  length === undefined ? 0 : Array.from({ length }, () => zeros(rest));

function inputOf({ name, type, numbers, categories, arrays }: Api["ColumnProfile"]): Input {
  const levels = categories?.commonest.map(({ level }) => level) ?? [];
  switch (type) {
    case "COLUMN_TYPE_NUMBER":
      return numbers ? numberInput(name, numbers) : { name, kind: "number", initial: "" };
    case "COLUMN_TYPE_DATETIME": {
      const median = numbers?.quantiles[numbers.quantiles.length >> 1];
      const hint = numbers && `${dateText(numbers.min)} to ${dateText(numbers.max)} in training`;
      return { name, kind: "word", initial: median === undefined ? "" : dateText(median), hint };
    }
    case "COLUMN_TYPE_TEXT":
      return { name, kind: "text", initial: "" };
    case "COLUMN_TYPE_ARRAY": {
      const shape = arrays?.smallest_shape ?? [];
      const isSmall = shape.length > 0 && shape.reduce((all, length) => all * length) <= 4096;
      const hint = `A JSON array${shape.length > 0 ? `, such as ${shape.join(" × ")} numbers` : ""}`;
      return { name, kind: "array", initial: isSmall ? JSON.stringify(zeros(shape)) : "", hint };
    }
    default: {
      const isComplete = levels.length > 0 && levels.length === categories?.levels;
      const hint =
        categories && !isComplete
          ? `${count(categories.levels, "category")} in training`
          : undefined;
      return { name, kind: "word", initial: levels[0] ?? "", categories: levels, isComplete, hint };
    }
  }
}

export function schemaOfVersion({ inputs, spec }: Api["ModelVersion"]): Schema {
  const extras: Extra[] = ["explanation"];
  if (spec?.task === "TASK_CLASSIFICATION") extras.unshift("probabilities", "interval");
  if (spec?.task === "TASK_REGRESSION") extras.unshift("interval");
  return { inputs: inputs.flatMap(({ profile }) => (profile ? inputOf(profile) : [])), extras };
}

/** For a caller who may not read the version, and so learns nothing of its training rows. */
export function schemaOfMetadata({ inputs, outputs }: ModelMetadata): Schema {
  const extras: Extra[] = ["interval", "explanation"];
  if (outputs.some(({ name }) => name === "probabilities")) extras.unshift("probabilities");
  return {
    inputs: inputs.map(({ name, datatype, shape }): Input => {
      if (datatype === "BYTES") return { name, kind: "word", initial: "" };
      return shape.length === 2 && shape[1] === 1
        ? { name, kind: "number", initial: "", hint: "A number" }
        : { name, kind: "array", initial: "", hint: "A JSON array" };
    }),
    extras,
  };
}

/** What is not plainly a number or an array goes as typed, for the server to read or to refuse. */
export function cellOf({ kind }: Input, typed: string): Cell {
  const text = typed.trim();
  if (text === "") return null;
  const isDecimal = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text);
  if (kind === "number" && isDecimal && Number.isFinite(Number(text))) return Number(text);
  if (kind === "array" && /^\[[-+\d\s.,eE[\]]*\]$/.test(text)) {
    try {
      return JSON.parse(text) as unknown[];
    } catch {
      return typed;
    }
  }
  return typed;
}
