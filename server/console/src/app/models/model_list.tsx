import type { Api } from "../../api/types";
import { List, type ListColumn } from "../../controls/list";
import { Chip, None, Noted, Sparkbars } from "../../controls/panels";
import { count, figure, grouped } from "../../text/format";
import { links } from "../routes";
import {
  fractionText,
  holdoutScore,
  kindOf,
  leadingVersion,
  liveScore,
  purposeOf,
  sum,
  trafficOf,
} from "./facts";

type Model = Api["ModelOverview"];

export function Traffic({ hours }: { hours: readonly number[] }) {
  if (sum(hours) === 0) return <None />;
  return (
    <span class="traffic">
      <Sparkbars values={hours} label="Rows in each hour" />
      {grouped(sum(hours))}
    </span>
  );
}

function Score(props: { score?: { metric: string; value: number }; isBad?: boolean }) {
  if (!props.score) return <None />;
  const text = figure(props.score.value);
  return (
    <Noted note={props.score.metric}>{props.isBad ? <b class="toned bad">{text}</b> : text}</Noted>
  );
}

function DriftState({ drift }: { drift: Api["Drift"] | undefined }) {
  if (!drift) return <None />;
  if (!drift.has_verdict) return <span class="hint">Too few rows</span>;
  if (drift.columns.length > 0)
    return <Chip tone="doubt">{count(drift.columns.length, "column")}</Chip>;
  return drift.prediction?.drifted ? (
    <Chip tone="doubt">Predictions</Chip>
  ) : (
    <Chip tone="good">None</Chip>
  );
}

function Serving({ model }: { model: Model }) {
  if (model.aliases.length === 0) return <span class="hint">No alias</span>;
  return (
    <span class="chips">
      {model.aliases.flatMap(({ alias, version, experiment }) => [
        <Chip key={alias} tone="plain">
          {alias} → {version}
        </Chip>,
        experiment && (
          <Chip key={`${alias} experiment`}>
            {kindOf(experiment)} {experiment.version} · {fractionText(experiment.fraction)}
          </Chip>
        ),
      ])}
    </span>
  );
}

const columns: ListColumn<Model>[] = [
  {
    heading: "Model",
    sortKey: ({ name }) => name,
    cell: (model) => (
      <Noted note={purposeOf(leadingVersion(model)?.model_version)}>
        <a class="name" href={links.model(model.name)}>
          {model.name}
        </a>
      </Noted>
    ),
  },
  { heading: "Serving", cell: (model) => <Serving model={model} /> },
  {
    heading: "Rows in 24 hours",
    sortKey: (model) => sum(trafficOf(model)),
    cell: (model) => <Traffic hours={trafficOf(model)} />,
    isDescending: true,
    isMinor: true,
  },
  {
    heading: "Drift",
    cell: (model) => <DriftState drift={leadingVersion(model)?.drift} />,
    isMinor: true,
  },
  {
    heading: "Holdout",
    cell: (model) => <Score score={holdoutScore(leadingVersion(model)?.model_version)} />,
    isNumeric: true,
    isMinor: true,
  },
  {
    heading: "Live",
    cell: (model) => {
      const live = leadingVersion(model)?.live;
      return <Score score={liveScore(live)} isBad={live?.worse_than_holdout} />;
    },
    isNumeric: true,
  },
  {
    heading: "Versions",
    sortKey: ({ version_count }) => version_count,
    cell: ({ version_count }) => grouped(version_count),
    isDescending: true,
    isNumeric: true,
    isMinor: true,
  },
];

export function ModelList({ models }: { models: Model[] }) {
  return <List label="Models" columns={columns} rows={models} keyOf={({ name }) => name} />;
}
