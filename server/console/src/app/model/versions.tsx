import { useState } from "preact/hooks";

import { listVersions } from "../../api/calls";
import type { Api } from "../../api/types";
import { Button } from "../../controls/buttons";
import { Checkbox, Select, TextField } from "../../controls/fields";
import { useDraft, useLoad } from "../../controls/hooks";
import { List, type ListColumn } from "../../controls/list";
import { Chip, None, Panel } from "../../controls/panels";
import { Empty, Loaded } from "../../controls/states";
import { Time } from "../../controls/time";
import { isHigherBetter } from "../../report/metrics";
import { figure, grouped, referenceTo } from "../../text/format";
import { mostCompared } from "../compare/compare_view";
import { holdoutScore, kindOf } from "../models/facts";
import { go, links } from "../routes";

type Version = Api["ModelVersion"];
type Model = Api["ModelOverview"];

export function sourceOf({ provenance }: Version): string {
  if (!provenance?.dataset) return provenance?.file_name ?? "";
  return provenance.dataset + (provenance.dataset_version ? `:${provenance.dataset_version}` : "");
}

const tagsOf = ({ tags }: Version) => Object.entries(tags).map((tag) => tag.join("="));
const learnerOf = ({ spec, provenance }: Version) => spec?.learner ?? provenance?.origin ?? "";

const searchText = (version: Version) =>
  [referenceTo(version), learnerOf(version), sourceOf(version), version.note]
    .concat(version.aliases, tagsOf(version))
    .join(" ")
    .toLowerCase();

const remarks: ListColumn<Version> = {
  heading: "Tags and note",
  cell: (version) => (
    <span class="chips hint">
      {tagsOf(version).map((tag) => (
        <Chip key={tag}>{tag}</Chip>
      ))}
      <span class="clipped" title={version.note}>
        {version.note}
      </span>
    </span>
  ),
  isMinor: true,
};

function columnsFor(model: Model, metric: string, hasRemarks: boolean): ListColumn<Version>[] {
  const scoreOf = ({ holdout }: Version) => {
    const score = Number(holdout?.metrics[metric]);
    return Number.isNaN(score) ? undefined : score;
  };
  return [
    {
      heading: "Version",
      sortKey: ({ version }) => version,
      cell: ({ name, version }) => (
        <span class="chips">
          <a class="name" href={links.version(name, version)}>
            {referenceTo({ name, version })}
          </a>
          {model.aliases.flatMap(({ alias, version: served, experiment }) => [
            served === version && (
              <Chip key={alias} tone="plain">
                {alias}
              </Chip>
            ),
            experiment?.version === version && (
              <Chip key={`${alias} experiment`}>
                {kindOf(experiment)} of {alias}
              </Chip>
            ),
          ])}
        </span>
      ),
    },
    { heading: "Learner", sortKey: learnerOf, cell: learnerOf, isMinor: true },
    { heading: "Data", sortKey: sourceOf, cell: sourceOf, isMinor: true },
    ...(hasRemarks ? [remarks] : []),
    {
      heading: "Training rows",
      sortKey: ({ provenance }) => provenance?.training_rows,
      cell: ({ provenance }) =>
        provenance?.training_rows ? grouped(provenance.training_rows) : <None />,
      isDescending: true,
      isNumeric: true,
      isMinor: true,
    },
    {
      heading: metric || "Score",
      sortKey: scoreOf,
      cell: (version) => figure(scoreOf(version)) || <None />,
      isDescending: isHigherBetter(metric),
      isNumeric: true,
    },
    {
      heading: "Created",
      cell: ({ create_time }) => <Time time={create_time} />,
      isNumeric: true,
      isMinor: true,
    },
  ];
}

function VersionList({ model, versions }: { model: Model; versions: Version[] }) {
  const [filter, setFilter] = useDraft(`filter of ${model.name}`, () => "");
  const [ticked, setTicked] = useDraft<number[]>(`picks of ${model.name}`, () => []);
  const picks = versions.filter(({ version }) => ticked.includes(version));
  const metrics = [
    ...new Set(versions.flatMap(({ holdout }) => Object.keys(holdout?.metrics ?? {}))),
  ].sort();
  const [chosenMetric, setMetric] = useState<string>();
  const metric =
    chosenMetric ?? holdoutScore(versions.findLast(({ holdout }) => holdout))?.metric ?? "";
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const found = versions
    .filter((version) => words.every((word) => searchText(version).includes(word)))
    .reverse();
  const hasRemarks = versions.some((version) => version.note || tagsOf(version).length > 0);
  const pick: ListColumn<Version> = {
    heading: "Compare",
    isUntitled: true,
    cell: ({ version }) => (
      <Checkbox
        label={`Compare version ${version}`}
        value={ticked.includes(version)}
        isDisabled={picks.length >= mostCompared && !ticked.includes(version)}
        onChange={(isOn) =>
          setTicked(isOn ? [...ticked, version] : ticked.filter((other) => other !== version))
        }
      />
    ),
  };
  return (
    <Panel
      title="Versions"
      caption="Each score is on that version's own holdout. Tick two or more to compare them."
      tools={
        <>
          <TextField
            label="Filter versions"
            placeholder="Filter versions"
            isBare
            value={filter}
            onChange={setFilter}
          />
          {metrics.length > 0 && (
            <Select label="Metric" isBare options={metrics} value={metric} onChange={setMetric} />
          )}
          {picks.length > 0 && <Button onClick={() => setTicked([])}>Clear</Button>}
          <Button
            kind="primary"
            isInactive={picks.length < 2}
            onClick={() => go(links.compare(picks.map(referenceTo)))}
          >
            Compare{picks.length > 0 && ` ${picks.length}`}
          </Button>
        </>
      }
    >
      {found.length > 0 ? (
        <List
          label="Versions"
          columns={[pick, ...columnsFor(model, metric, hasRemarks)]}
          rows={found}
          keyOf={({ version }) => version}
        />
      ) : (
        <Empty title="No version matches the filter" />
      )}
    </Panel>
  );
}

export function Versions({ model }: { model: Model }) {
  // Thousands of versions are too many to poll, so they are loaded again when their number changes.
  const versions = useLoad<[string, number], Version[]>(listVersions, [
    model.name,
    model.version_count,
  ]);
  return <Loaded from={versions}>{(all) => <VersionList model={model} versions={all} />}</Loaded>;
}
