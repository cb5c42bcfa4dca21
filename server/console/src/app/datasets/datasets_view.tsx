import { listDatasets } from "../../api/calls";
import type { Api } from "../../api/types";
import { TextField } from "../../controls/fields";
import { useDraft, useLoad } from "../../controls/hooks";
import { List, type ListColumn } from "../../controls/list";
import { Noted, Panel } from "../../controls/panels";
import { Empty, Loaded } from "../../controls/states";
import { Time } from "../../controls/time";
import { byteSize, grouped } from "../../text/format";
import { Heading } from "../heading";
import { links } from "../routes";
import { Upload } from "./upload";

const figures = { isNumeric: true, isDescending: true };

const columns: ListColumn<Api["Dataset"]>[] = [
  {
    heading: "Dataset",
    sortKey: ({ name }) => name,
    cell: ({ name, file_name, logged_model }) => (
      <Noted note={logged_model ? `from the log of ${logged_model}` : file_name}>
        <a class="name" href={links.dataset(name)}>
          {name}
        </a>
      </Noted>
    ),
  },
  { heading: "Version", cell: ({ version }) => version, isNumeric: true, isMinor: true },
  { heading: "Rows", sortKey: ({ rows }) => rows, cell: ({ rows }) => grouped(rows), ...figures },
  {
    heading: "Columns",
    cell: ({ column_count }) => grouped(column_count),
    isNumeric: true,
    isMinor: true,
  },
  {
    heading: "Size",
    sortKey: ({ size_bytes }) => Number(size_bytes),
    cell: ({ size_bytes }) => byteSize(size_bytes),
    isMinor: true,
    ...figures,
  },
  {
    heading: "Stored",
    sortKey: ({ create_time }) => Date.parse(create_time ?? ""),
    cell: ({ create_time }) => <Time time={create_time} />,
    ...figures,
  },
];

export function DatasetsView() {
  const loading = useLoad(listDatasets, [], 15_000);
  const [filter, setFilter] = useDraft("datasets", () => "");
  return (
    <>
      <Heading title="Datasets" subtitle="To train a model, upload a table or open a stored one." />
      <Upload />
      <Loaded from={loading}>
        {(datasets) => {
          if (datasets.length === 0) return <Empty title="No datasets yet" />;
          const found = datasets.filter(({ name }) =>
            name.toLowerCase().includes(filter.trim().toLowerCase()),
          );
          return (
            <Panel
              title="Stored datasets"
              tools={
                <TextField
                  label="Filter datasets"
                  placeholder="Filter datasets"
                  isBare
                  value={filter}
                  onChange={setFilter}
                />
              }
            >
              {found.length > 0 ? (
                <List label="Datasets" columns={columns} rows={found} keyOf={({ name }) => name} />
              ) : (
                <Empty title="No dataset matches the filter" />
              )}
            </Panel>
          );
        }}
      </Loaded>
    </>
  );
}
