// What a column's profile says, in words and in bins.
import type { Api } from "../../api/types";
import { count, shortFigure } from "../../text/format";

export const dateText = (seconds: number) =>
  new Date(1000 * seconds).toISOString().slice(0, "2027-01-31".length);

/** Four digits are not grouped, since they are often a year. */
export const boundText = (value: number) =>
  Math.abs(value) < 10_000 ? shortFigure(value).replace(",", "") : shortFigure(value);

/** Whatever is notable about how its cells were read. */
export function formatText(column: Api["ColumnProfile"]): string {
  const { categories, arrays, date_order, unit, notation, stray_value } = column;
  const shapes = new Set([arrays?.smallest_shape.join(" × "), arrays?.largest_shape.join(" × ")]);
  return [
    categories && count(categories.levels, "distinct value"),
    [...shapes].join(" to "),
    date_order && (date_order === "dmy" ? "day first" : "month first"),
    column.decimal_mark === "," && "decimal comma",
    column.digit_grouping && "grouped digits",
    unit && `in ${unit}`,
    notation.replaceAll("_", " "),
    stray_value && `mostly numbers or dates, but also "${stray_value}"`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** The fraction of rows in each of equally wide bins, if rows lay evenly between the quantiles. */
export function histogramOf({ min, max, quantiles }: Api["NumberProfile"], bins: number): number[] {
  const knots = [min, ...quantiles, max];
  const fractionBelow = (x: number) => {
    const next = knots.findIndex((knot) => knot >= x);
    const [low, high] = [knots[next - 1], knots[next]];
    if (low === undefined || high === undefined) return next === 0 ? 0 : 1;
    return (next - 1 + (x - low) / (high - low)) / (knots.length - 1);
  };
  const edge = (bin: number) =>
    bin === bins ? 1 : fractionBelow(min + ((max - min) * bin) / bins);
  return Array.from({ length: bins }, (_, bin) => edge(bin + 1) - edge(bin));
}
