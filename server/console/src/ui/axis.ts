// An axis's range and ticks. They are chosen here, and not by Plot, so that margins can fit them.
import * as Plot from "@observablehq/plot";

import { shortened } from "../text/format";

export interface Axis {
  title: string;
  /** A "log" axis with values of 0 or less is linear near 0, and logarithmic on both sides. */
  spacing?: "linear" | "whole" | "log";
  /** Values that it must reach. */
  includes?: readonly number[];
  /** What stands at 0, 1, 2 and so on, in place of numbers. */
  names?: readonly string[];
}

export interface Scale extends Plot.ScaleOptions {
  domain: [number, number];
  ticks: number[];
  tickFormat: (value: number) => string;
}

/** The width of a digit of a tick's label, in pixels. */
export const digitWidth = 6.8;

/** Logarithmic for positive values that span more than a factor of 30. */
export function spacingFor(values: readonly number[]): Axis["spacing"] {
  const low = Math.min(...values);
  if (low > 0 && Math.max(...values) >= 30 * low) return "log";
  return values.every(Number.isInteger) ? "whole" : "linear";
}

const allDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });

function tickText(value: number): string {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size >= 1e-4 && size < 1e12) return allDigits.format(value);
  return Number(value.toPrecision(12)).toExponential();
}

const range = (first: number, last: number) =>
  Array.from({ length: Math.max(0, last - first + 1) }, (_, i) => first + i);

const thinned = (ticks: number[], most: number) =>
  ticks.filter((_, i) => i % Math.ceil(ticks.length / most) === 0);

function linearScale(low: number, high: number, most: number, whole: boolean): Scale {
  // Values that differ only by rounding count as equal.
  if (high - low <= Math.max(1e-10 * Math.abs(high), 1e-290)) {
    const margin = whole && Math.abs(high) < 1e6 ? 1 : Math.abs(high) / 10;
    const reach = margin > 1e-280 ? margin : 1;
    return linearScale(low - reach, high + reach, most, whole);
  }
  const least = Math.max((high - low) / most, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least * 0.999) ?? 10);
  const ticks = range(Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9));
  return { domain: [low, high], ticks: ticks.map((i) => i * step), tickFormat: tickText };
}

const powersOfTen = (low: number, high: number) =>
  range(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))).map((n) => Number(`1e${n}`));

function logScale(low: number, high: number, most: number): Scale {
  if (high < 4 * low) return { ...linearScale(low, high, most, false), type: "linear" };
  const multiples = (factors: number[]) =>
    powersOfTen(low, high)
      .flatMap((power) => factors.map((factor) => factor * power))
      .filter((tick) => tick >= low && tick <= high);
  const fitting = [
    [1, 2, 5],
    [1, 3],
  ]
    .map(multiples)
    .find((ticks) => ticks.length <= most + 1);
  const ticks = fitting ?? thinned(multiples([1]), most + 1);
  return { type: "log", domain: [low, high], ticks, tickFormat: tickText };
}

function symmetricLogScale(low: number, high: number, most: number): Scale {
  const largest = Math.max(-low, high);
  if (largest < 1e-280 || low === high) return linearScale(low, high, most, false);
  const constant = 10 ** (Math.floor(Math.log10(largest)) - 2);
  const sizes = thinned(powersOfTen(constant * 1.01, largest).slice(1), most);
  const ticks = [...sizes.map((size) => -size), 0, ...sizes].filter((t) => t >= low && t <= high);
  return { type: "symlog", constant, domain: [low, high], ticks, tickFormat: tickText };
}

function namedScale(names: readonly string[], pixels: number): Scale {
  const longest = Math.min(19, Math.max(1, ...names.map((name) => name.length)));
  const fitting = Math.floor(pixels / (digitWidth * (longest + 2)));
  // A few names are all shown, shortened; of many, some are left out.
  const ticks = thinned(range(0, names.length - 1), names.length <= 6 ? 6 : Math.max(2, fitting));
  const length = Math.max(3, Math.floor(pixels / ticks.length / digitWidth) - 1);
  return {
    domain: [-0.5, names.length - 0.5],
    ticks,
    tickFormat: (index) => shortened(names[index] ?? "", length),
  };
}

/** Whether the ticks' labels can stand side by side. */
function labelsFit(scale: Scale, pixels: number): boolean {
  const { type, domain, constant, ticks, tickFormat } = scale;
  const placing = Plot.scale({ x: { type, domain, constant, range: [0, pixels] } });
  const labels = ticks.map((tick) => ({
    at: Number(placing.apply(tick)),
    reach: (digitWidth * (tickFormat(tick).length + 2)) / 2,
  }));
  return labels.every(({ at, reach }, i) => {
    const next = labels[i + 1];
    return !next || at + reach <= next.at - next.reach;
  });
}

/** For finite `values`, along so many `pixels`. */
export function scaleOf(axis: Axis, values: number[], pixels: number, across: boolean): Scale {
  if (axis.names) return namedScale(axis.names, pixels);
  const all = [...values, ...(axis.includes ?? [])];
  // Beyond this, the length of the range would overflow.
  const bounded = (value: number) => Math.max(-1e300, Math.min(1e300, value));
  const low = bounded(all.reduce((a, b) => Math.min(a, b)));
  const high = bounded(all.reduce((a, b) => Math.max(a, b)));
  const withTicks = (most: number) => {
    if (axis.spacing !== "log") return linearScale(low, high, most, axis.spacing === "whole");
    return low > 0 ? logScale(low, high, most) : symmetricLogScale(low, high, most);
  };
  if (!across) return withTicks(6);
  let scale = withTicks(10);
  for (let most = 9; most >= 2 && !labelsFit(scale, pixels); most--) {
    const sparser = withTicks(most);
    if (sparser.ticks.length >= 3) scale = sparser;
  }
  while (!labelsFit(scale, pixels))
    scale = { ...scale, ticks: scale.ticks.filter((_, i) => i % 2 === 0) };
  return scale;
}

/** In characters. */
export const longestTick = (scale: Scale) =>
  Math.max(1, ...scale.ticks.map((tick) => scale.tickFormat(tick).length));
