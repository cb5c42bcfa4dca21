import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { grouped } from "../text/format";
import { Button } from "./buttons";

export interface ListColumn<Row> {
  heading: string;
  cell: (row: Row) => ComponentChildren;
  /** Makes it sortable. Rows without a key come last in either direction. */
  sortKey?: (row: Row) => string | number | undefined;
  /** The direction of the first click. */
  isDescending?: boolean;
  isNumeric?: boolean;
  /** A narrow window does without it. */
  isMinor?: boolean;
  /** The heading is only for screen readers. */
  isUntitled?: boolean;
}

interface Props<Row> {
  label: string;
  columns: readonly ListColumn<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  pageSize?: number;
}

const collator = new Intl.Collator("en", { numeric: true });

function sorted<Row>(rows: readonly Row[], keyOf: ListColumn<Row>["sortKey"], sign: number) {
  if (!keyOf) return rows;
  return rows
    .map((row) => ({ row, key: keyOf(row) }))
    .sort(({ key: a }, { key: b }) => {
      if (a === undefined || b === undefined)
        return Number(a === undefined) - Number(b === undefined);
      const isNumeric = typeof a === "number" && typeof b === "number";
      return sign * (isNumeric ? a - b : collator.compare(String(a), String(b)));
    })
    .map(({ row }) => row);
}

/** A sortable table that renders one page, however many rows it has. */
export function List<Row>({ label, columns, rows, keyOf, pageSize = 50 }: Props<Row>) {
  const [order, setOrder] = useState<{ column: number; isReversed: boolean }>();
  const [wantedPage, setPage] = useState(0);
  const lastPage = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
  const page = Math.min(wantedPage, lastPage);
  const sorter = order && columns[order.column];
  const isDescending = !!sorter?.isDescending !== order?.isReversed;
  const first = page * pageSize;
  const shown = sorted(rows, sorter?.sortKey, isDescending ? -1 : 1).slice(first, first + pageSize);
  const sortBy = (column: number) => {
    setOrder({ column, isReversed: order?.column === column && !order.isReversed });
    setPage(0);
  };
  const classOf = ({ isNumeric, isMinor }: ListColumn<Row>) =>
    `${isNumeric ? "number" : ""} ${isMinor ? "minor" : ""}`;
  const direction = isDescending ? "descending" : "ascending";
  return (
    <div>
      <div class="list">
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map((column, i) => (
                <th
                  key={i}
                  scope="col"
                  class={classOf(column)}
                  aria-sort={column === sorter ? direction : undefined}
                >
                  {column.sortKey ? (
                    <button type="button" onClick={() => sortBy(i)}>
                      {column.heading}
                    </button>
                  ) : (
                    <span class={column.isUntitled ? "unseen" : undefined}>{column.heading}</span>
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={keyOf(row)}>
                {columns.map((column, i) => (
                  <td key={i} class={classOf(column)}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {lastPage > 0 && (
        <div class="actions pager">
          <span class="hint" aria-live="polite">
            {grouped(first + 1)}–{grouped(first + shown.length)} of {grouped(rows.length)}
          </span>
          <Button isInactive={page === 0} onClick={() => setPage(page - 1)}>
            Previous
          </Button>
          <Button isInactive={page === lastPage} onClick={() => setPage(page + 1)}>
            Next
          </Button>
        </div>
      )}
    </div>
  );
}
