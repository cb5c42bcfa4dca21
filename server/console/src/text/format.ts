// Numbers, times and names as people read them. The API writes 64-bit counts, NaN and infinities as
// strings, so these take strings too.

type Numeric = number | string;

const locale = "en-US";
const whole = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 });
const fourDigits = new Intl.NumberFormat(locale, {
  minimumSignificantDigits: 4,
  maximumSignificantDigits: 4,
});
const upToFourDigits = new Intl.NumberFormat(locale, { maximumSignificantDigits: 4 });

function written(value: Numeric | undefined, digits: Intl.NumberFormat): string {
  if (value === undefined) return "";
  const number = Number(value);
  const size = Math.abs(number);
  if (number === 0) return "0";
  if (size < 1e-4 || size >= 1e15) return number.toExponential(3);
  return (size >= 999.95 ? whole : digits).format(number);
}

/** Four significant digits, so that a column of scores lines up; from 1,000 on, all whole digits. */
export const figure = (value: Numeric | undefined) => written(value, fourDigits);

/** The same without trailing zeros. */
export const shortFigure = (value: Numeric | undefined) => written(value, upToFourDigits);

export const grouped = (value: Numeric) => whole.format(Number(value));

export const percent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;

/** As in "1 row" and "2,000 categories". */
export function count(value: Numeric, noun: string): string {
  return `${grouped(value)} ${Number(value) === 1 ? noun : noun.replace(/ry$/, "rie") + "s"}`;
}

export function byteSize(value: Numeric): string {
  const bytes = Number(value);
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  const unit = ["B", "kB", "MB", "GB"][power] ?? "";
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${unit}`;
}

/** In the reader's time zone, as in "2027-01-31 14:05". */
export function timeText(time: string | undefined): string {
  // Swedish happens to write times as ISO 8601 does.
  return time
    ? new Date(time).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" })
    : "";
}

/** "VERDICT_GOOD_FIT" without the prefix "VERDICT_" is "good fit". */
export const enumText = (name: string, prefix: string) =>
  name.slice(prefix.length).toLowerCase().replaceAll("_", " ");

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** A hyperparameter's value. */
export function valueText(value: unknown): string {
  if (value === null || value === undefined) return "";
  if (typeof value === "number")
    return Number.isInteger(value) ? grouped(value) : shortFigure(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** As in "churn:3". */
export const referenceTo = (version: { name: string; version: number }) =>
  `${version.name}:${version.version}`;

/** As in "0.4 µs", "2 ms" and "12.5 s". */
export function durationText(seconds: number): string {
  const rounded = (value: number) => Number(value.toPrecision(3));
  if (seconds < 0.9995e-3) return `${rounded(seconds * 1e6)} µs`;
  return seconds < 0.9995 ? `${rounded(seconds * 1e3)} ms` : `${seconds.toFixed(1)} s`;
}

/** Cut short with an ellipsis if it has more than `length` characters. */
export function shortened(text: string, length: number): string {
  const characters = Array.from(text);
  return characters.length <= length ? text : `${characters.slice(0, length - 1).join("")}…`;
}

/** Spells out control characters, and the marks that would reorder the text after them. */
export const printable = (text: string) =>
  text.replace(
    /(?![\n\t])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** A map's entries by key, since the API writes them in no order. */
export const sortedEntries = <Value>(map: Readonly<Record<string, Value>>) =>
  Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
