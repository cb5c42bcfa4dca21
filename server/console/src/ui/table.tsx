import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { grouped } from "../text/format";

export interface Column<Row> {
  heading: string;
  cell: (row: Row, index: number) => ComponentChildren;
  numeric?: boolean;
}

interface Props<Row> {
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  /** How many rows to show at first, and to add with each request for more. */
  pageSize?: number;
  isStressed?: (row: Row) => boolean;
  /** In a card that fills the page, keeps the columns close enough to read across. */
  compact?: boolean;
}

// A longer cell may break anywhere, rather than widen the page.
const shortText = 26;

const isBlank = (cell: ComponentChildren) => cell === "" || cell === undefined || cell === null;

/** Leaves out a column whose cells are all empty. */
export function Table<Row>({ columns, rows, pageSize = 50, isStressed, compact }: Props<Row>) {
  const [pages, setPages] = useState(1);
  const shown = rows.slice(0, pages * pageSize);
  const filled = columns
    .map((column) => ({ ...column, cells: shown.map(column.cell) }))
    .filter(({ cells }) => !cells.every(isBlank));
  const classOf = (column: Column<Row>, cell: ComponentChildren) =>
    (column.numeric ? "number" : "words") +
    (typeof cell === "string" && cell.length > shortText ? " long" : "");
  return (
    <>
      <div class="scroll">
        <table class={compact ? "compact" : undefined}>
          {filled.some(({ heading }) => heading !== "") && (
            <thead>
              <tr>
                {filled.map((column, i) => (
                  <th key={i} scope="col" class={classOf(column, column.heading)}>
                    {column.heading}
                  </th>
                ))}
              </tr>
            </thead>
          )}
          <tbody>
            {shown.map((row, at) => (
              <tr key={at} class={isStressed?.(row) ? "stressed" : undefined}>
                {filled.map((column, i) => (
                  <td key={i} class={classOf(column, column.cells[at])}>
                    {column.cells[at]}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {shown.length < rows.length && (
        <p class="notes">
          And {grouped(rows.length - shown.length)} more.{" "}
          <button type="button" class="link" onClick={() => setPages(pages + 1)}>
            Show more
          </button>
        </p>
      )}
    </>
  );
}
