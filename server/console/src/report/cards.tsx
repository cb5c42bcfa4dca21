// Cards that are left out when they have nothing to show.
import { useState } from "preact/hooks";

import { grouped } from "../text/format";
import { type Bar, Bars } from "../ui/bars";
import { Card, Notes } from "../ui/layout";
import { hasData, SeriesChart, type SeriesPlot } from "../ui/series";
import { type Column, Table } from "../ui/table";

interface Heading {
  title: string;
  caption?: string;
}

export function PlotCard({ plot, ...heading }: Heading & { plot: SeriesPlot }) {
  if (!hasData(plot)) return null;
  return (
    <Card {...heading}>
      <SeriesChart label={heading.title} plot={plot} />
    </Card>
  );
}

/** The first of some items, and below them the offer of more. */
export function useFirst<Item>(items: readonly Item[], pageSize: number) {
  const [most, setMost] = useState(pageSize);
  const more = items.length > most && (
    <p class="notes">
      And {grouped(items.length - most)} more.{" "}
      <button type="button" class="link" onClick={() => setMost(most + pageSize)}>
        Show more
      </button>
    </p>
  );
  return [items.slice(0, most), more] as const;
}

export function BarsCard({ bars, ...heading }: Heading & { bars: readonly Bar[] }) {
  const [shown, more] = useFirst(bars, 20);
  if (bars.length === 0) return null;
  return (
    <Card {...heading}>
      <Bars bars={shown} />
      {more}
    </Card>
  );
}

interface TableProps<Row> extends Heading {
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  notes?: readonly string[];
  pageSize?: number;
  isStressed?: (row: Row) => boolean;
}

export function TableCard<Row>({ title, caption, notes = [], ...table }: TableProps<Row>) {
  if (table.rows.length === 0) return null;
  return (
    <Card title={title} caption={caption}>
      <Table compact {...table} />
      <Notes notes={notes} />
    </Card>
  );
}

/** Names beside their values. One without a value is left out. */
export function PairsCard({
  title,
  pairs,
}: {
  title: string;
  pairs: readonly (readonly [string, string])[];
}) {
  return (
    <TableCard<readonly [string, string]>
      title={title}
      rows={pairs.filter(([, value]) => value !== "")}
      columns={[words("", ([name]) => name), words("", ([, value]) => value)]}
    />
  );
}

export const words = <Row,>(heading: string, cell: Column<Row>["cell"]): Column<Row> => ({
  heading,
  cell,
});

export const numbers = <Row,>(heading: string, cell: Column<Row>["cell"]): Column<Row> => ({
  heading,
  cell,
  numeric: true,
});
