import * as Plot from "@observablehq/plot";
import { useMemo, useState } from "preact/hooks";

import { getDrift } from "../../api/calls";
import { ApiError } from "../../api/http";
import type { Api } from "../../api/types";
import { Segments, Select } from "../../controls/fields";
import { useLoad } from "../../controls/hooks";
import { List, type ListColumn } from "../../controls/list";
import { Chip, Panel } from "../../controls/panels";
import { Loaded, Message } from "../../controls/states";
import { count, percent, shortened } from "../../text/format";
import { Chart, colour } from "../../ui/chart";
import { leadingVersion } from "../models/facts";

type Row = Api["ColumnDrift"] & { key: string };

const trainingColour = "var(--soft)";
const longestTick = 20;

function Bins({ column }: { column: Row }) {
  const options = useMemo((): Plot.PlotOptions => {
    const bins = column.bins
      .filter(({ fraction, training_fraction }) => fraction + training_fraction > 0)
      .map((bin, index) => ({
        ...bin,
        index,
        title: `${bin.name}\nrecent ${percent(bin.fraction)}, training ${percent(bin.training_fraction)}`,
      }));
    const ticks = bins.map(({ name }) => shortened(name, longestTick));
    const band = 28;
    return {
      height: 36 + band * bins.length,
      marginTop: 4,
      marginBottom: 32,
      marginLeft: 16 + 6.5 * Math.max(...ticks.map(({ length }) => length)),
      x: { label: null, grid: true, ticks: 5, tickFormat: "%" },
      y: {
        type: "band",
        label: null,
        tickSize: 0,
        padding: 0,
        tickFormat: (index: number) => ticks[index],
      },
      marks: [
        Plot.barX(bins, {
          y: "index",
          x: "training_fraction",
          fill: trainingColour,
          fillOpacity: 0.5,
          insetTop: 4,
          insetBottom: band / 2,
          rx: 2,
        }),
        Plot.barX(bins, {
          y: "index",
          x: "fraction",
          fill: colour(0),
          insetTop: band / 2,
          insetBottom: 4,
          rx: 2,
        }),
        Plot.tip(bins, Plot.pointerY({ y: "index", x: "fraction", title: "title" })),
      ],
    };
  }, [column]);
  return (
    <div>
      <h3>{column.name}</h3>
      <p class="hint">
        {percent(column.gap_fraction)} missing, against {percent(column.training_gap_fraction)} in
        training
        {column.unseen_fraction > 0 && `; ${percent(column.unseen_fraction)} unseen categories`}
      </p>
      <Chart
        label={`The distribution of ${column.name}`}
        options={options}
        legend={[
          {
            name: column.key === "prediction" ? "holdout" : "training",
            colour: trainingColour,
            shape: "dot",
          },
          { name: "recent", colour: colour(0), shape: "dot" },
        ]}
      />
    </div>
  );
}

function Columns({ drift }: { drift: Api["Drift"] }) {
  const [chosen, setChosen] = useState<string>();
  const rows: Row[] = drift.columns
    .map((column) => ({ ...column, key: `input ${column.name}` }))
    .concat(
      drift.prediction ? { ...drift.prediction, name: "The predictions", key: "prediction" } : [],
    )
    .sort((a, b) => Number(b.drifted) - Number(a.drifted) || b.score - a.score);
  const shown = rows.find(({ key }) => key === chosen) ?? rows[0];
  const drifted = drift.columns.filter((column) => column.drifted).length;
  const columns: ListColumn<Row>[] = [
    {
      heading: "Column",
      cell: ({ key, name }) => (
        <button
          type="button"
          class="link choice"
          aria-pressed={key === shown?.key}
          onClick={() => setChosen(key)}
        >
          {name}
        </button>
      ),
    },
    {
      heading: "State",
      isUntitled: true,
      cell: (row) => row.drifted && <Chip tone="doubt">Drifted</Chip>,
    },
    { heading: "PSI", cell: ({ score }) => score.toFixed(3), isNumeric: true },
  ];
  return (
    <>
      <p>
        {drift.has_verdict
          ? `In ${count(drift.rows, "row")}, ${drifted || "none"} of ${count(drift.columns.length, "input")} drifted.`
          : `Only ${count(drift.rows, "row")}: too few to judge.`}
      </p>
      <div class="halves">
        <List label="Drift" columns={columns} rows={rows} keyOf={({ key }) => key} pageSize={8} />
        {shown && <Bins column={shown} />}
      </div>
    </>
  );
}

export function DriftPanel({ model }: { model: Api["ModelOverview"] }) {
  const [chosen, setChosen] = useState<string>();
  const [hours, setHours] = useState("24");
  const version = chosen ?? String(leadingVersion(model)?.model_version?.version);
  const loading = useLoad(getDrift, [`${model.name}:${version}`, Number(hours)], 30_000);
  const numbers = model.versions.map(({ model_version }) => String(model_version?.version));
  const { error } = loading;
  return (
    <Panel
      title="Drift"
      caption="Recent inputs against the training rows. A population stability index (PSI) is large from 0.25."
      tools={
        <>
          <Select
            label="Version"
            isBare
            options={numbers.map((number) => [number, `Version ${number}`] as const)}
            value={version}
            onChange={setChosen}
          />
          <Segments
            label="Window"
            isBare
            options={[
              ["0", "This hour"],
              ["24", "24 hours"],
              ["168", "7 days"],
            ]}
            value={hours}
            onChange={setHours}
          />
        </>
      }
    >
      {error instanceof ApiError && error.status === 400 ? (
        <p class="hint">
          <Message text={error.message} />
        </p>
      ) : (
        <Loaded from={loading}>
          {(drift) =>
            Number(drift.rows) > 0 ? (
              <Columns drift={drift} />
            ) : (
              <p class="hint">{drift.model} counted no rows in this time.</p>
            )
          }
        </Loaded>
      )}
    </Panel>
  );
}
