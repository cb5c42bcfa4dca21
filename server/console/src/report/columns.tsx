// A version's inputs: how much each matters, and how it is encoded.
import type { Api } from "../api/types";
import { enumText, figure, grouped, percent } from "../text/format";
import { Cards } from "../ui/layout";
import { BarsCard, numbers, TableCard, words } from "./cards";

/** As in "number (in €, decimal comma)". */
export function typeText(profile: Api["ColumnProfile"]): string {
  const { unit, notation, date_order, last_year, missing_markers } = profile;
  const format = [
    unit !== "" && `in ${unit}`,
    notation.includes(":") && `seconds, from ${notation}`,
    notation === "date_digits" && "written as digits",
    notation === "unix_milliseconds" && "Unix milliseconds",
    profile.decimal_mark === "," && "decimal comma",
    date_order !== "" && (date_order === "dmy" ? "day first" : "month first"),
    last_year !== 0 && `two-digit years up to ${last_year}`,
    missing_markers.length > 0 && `missing: ${missing_markers.join("|")}`,
  ].filter((part) => part !== false);
  return (
    enumText(profile.type, "COLUMN_TYPE_") + (format.length > 0 ? ` (${format.join(", ")})` : "")
  );
}

export function ColumnCards({ version }: { version: Api["ModelVersion"] }) {
  const { diagnosis } = version;
  const inputs = version.inputs.toSorted((a, b) => (b.importance ?? 0) - (a.importance ?? 0));
  const ignored = version.spec?.ignored_columns ?? [];
  return (
    <>
      <Cards>
        <BarsCard
          title="Importance"
          caption="Each column's relative feature importance, measured on the training rows."
          bars={inputs.flatMap(({ profile, importance: value }) =>
            value === undefined ? [] : { label: profile?.name ?? "", value, text: percent(value) },
          )}
        />
        {diagnosis && (
          <BarsCard
            title="Permutation importance"
            caption={`The increase in held-out ${diagnosis.metric} when a column is shuffled, ± one standard deviation.`}
            bars={diagnosis.permutation_importances.map(({ column, increase, std_deviation }) => ({
              label: column,
              value: increase,
              text: figure(increase),
              spread: std_deviation,
              tip: `${figure(increase)} ± ${figure(std_deviation)}`,
            }))}
          />
        )}
      </Cards>
      <Cards>
        <TableCard<Api["InputColumn"]>
          title="How each column is encoded"
          rows={inputs}
          columns={[
            words("column", ({ profile }) => profile?.name),
            words("type", ({ profile }) => profile && typeText(profile)),
            numbers("missing", ({ profile }) => (profile?.gaps ? grouped(profile.gaps) : "")),
            numbers("importance", ({ importance }) =>
              importance === undefined ? "" : percent(importance),
            ),
            words("treatment", ({ treatment }) => treatment),
          ]}
          notes={[ignored.length > 0 ? `Ignored: ${ignored.join(", ")}` : ""]}
        />
      </Cards>
    </>
  );
}
