import { getDataset } from "../../api/calls";
import type { Api } from "../../api/types";
import { useDraft, useLoad } from "../../controls/hooks";
import { Chip } from "../../controls/panels";
import { Loaded, Warnings } from "../../controls/states";
import { byteSize, count } from "../../text/format";
import { Heading } from "../heading";
import { links } from "../routes";
import { Columns } from "./columns";
import { newPlan } from "./plan";
import { optionsNamedIn, separators } from "./read_options";
import { TrainForm } from "./train_form";

function summaryOf({ rows, column_count, size_bytes, file_name, read_options }: Api["Dataset"]) {
  const separator = separators.find(([mark]) => mark === read_options?.separator)?.[1];
  return [
    count(rows, "row"),
    count(column_count, "column"),
    byteSize(size_bytes),
    file_name,
    separator && `${separator}-separated`,
    read_options?.encoding,
  ]
    .filter(Boolean)
    .join(" · ");
}

function Workbench({ dataset }: { dataset: Api["Dataset"] }) {
  const [plan, setPlan] = useDraft(`plan for ${dataset.name}:${dataset.version}`, () =>
    newPlan(dataset.name),
  );
  return (
    <>
      <Warnings warnings={dataset.warnings} />
      {dataset.warnings.some(({ message }) => optionsNamedIn(message).length > 0) && (
        <p class="hint">
          To give such an option, <a href={links.datasets}>upload the file again</a> and open “How
          to read the file”.
        </p>
      )}
      <div class="workbench">
        <Columns dataset={dataset} plan={plan} onChange={setPlan} />
        <div class="pinned">
          <TrainForm dataset={dataset} plan={plan} onChange={setPlan} />
        </div>
      </div>
    </>
  );
}

export function DatasetView({ name }: { name: string }) {
  const loading = useLoad(getDataset, [name]);
  const known = loading.value;
  return (
    <>
      <Heading
        title={known?.name ?? name}
        trail={[["Datasets", links.datasets]]}
        chips={known && <Chip>version {known.version}</Chip>}
        subtitle={known && summaryOf(known)}
      />
      <Loaded from={loading}>
        {(dataset) => <Workbench key={dataset.version} dataset={dataset} />}
      </Loaded>
    </>
  );
}
