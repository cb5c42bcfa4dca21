import { useState } from "preact/hooks";

import type { Api } from "../../api/types";
import { Checkbox, Select, TextField } from "../../controls/fields";
import { List, type ListColumn } from "../../controls/list";
import { Chip, None, Noted, Panel } from "../../controls/panels";
import { enumText, grouped, percent } from "../../text/format";
import { Distribution } from "./distribution";
import type { ColumnChoice, Plan } from "./plan";
import { formatText } from "./profile";
import { dateOrders } from "./read_options";

type Column = Api["ColumnProfile"];

const types = ["number", "category", "text", "datetime", "array"];
const pageSize = 50;

function TypeChoice(props: {
  column: Column;
  choice: ColumnChoice;
  onChange: (choice: ColumnChoice) => void;
}) {
  const { column, choice, onChange } = props;
  const inferred = enumText(column.type, "COLUMN_TYPE_");
  const type = choice.type ?? inferred;
  const isOrderOpen = type === "datetime" && !column.numbers && !column.date_order;
  return (
    <div class="type-choice">
      <Select
        label={`Type of ${column.name}`}
        isBare
        hint={choice.type && `read as ${inferred}`}
        options={types}
        value={type}
        onChange={(next) =>
          onChange({ isIgnored: choice.isIgnored, type: next === inferred ? undefined : next })
        }
      />
      {isOrderOpen && (
        <Select<string>
          label={`Date order of ${column.name}`}
          isBare
          options={[["", "which order?"], ...dateOrders]}
          value={choice.dateOrder ?? ""}
          onChange={(order) => onChange({ ...choice, dateOrder: order || undefined })}
        />
      )}
    </div>
  );
}

export function Columns({
  dataset,
  plan,
  onChange,
}: {
  dataset: Api["Dataset"];
  plan: Plan;
  onChange: (plan: Plan) => void;
}) {
  const [filter, setFilter] = useState("");
  const choiceOf = (name: string) => plan.columns.get(name) ?? {};
  const choose = (name: string, choice: ColumnChoice) =>
    onChange({ ...plan, columns: new Map(plan.columns).set(name, choice) });
  const columns: ListColumn<Column>[] = [
    {
      heading: "Use",
      cell: ({ name }) => (
        <Checkbox
          label={`Use ${name}`}
          value={name === plan.target || !choiceOf(name).isIgnored}
          isDisabled={name === plan.target}
          onChange={(isUsed) => choose(name, { ...choiceOf(name), isIgnored: !isUsed })}
        />
      ),
    },
    {
      heading: "Column",
      cell: (column) => (
        <Noted note={formatText(column)}>
          <span class="name">{column.name}</span>{" "}
          {column.name === plan.target && <Chip tone="plain">target</Chip>}
        </Noted>
      ),
    },
    {
      heading: "Type",
      cell: (column) => (
        <TypeChoice
          column={column}
          choice={choiceOf(column.name)}
          onChange={(choice) => choose(column.name, choice)}
        />
      ),
    },
    {
      heading: "Distribution",
      cell: (column) => <Distribution column={column} rows={dataset.rows} />,
    },
    {
      heading: "Missing",
      sortKey: ({ gaps }) => gaps,
      cell: ({ gaps }) =>
        gaps > 0 ? <Noted note={percent(gaps / dataset.rows)}>{grouped(gaps)}</Noted> : <None />,
      isDescending: true,
      isNumeric: true,
    },
  ];
  const found = dataset.columns.filter(({ name }) =>
    name.toLowerCase().includes(filter.toLowerCase()),
  );
  return (
    <Panel
      title="Columns"
      caption="A corrected type applies to what you train here. The dataset stays as it is."
      tools={
        dataset.columns.length > pageSize && (
          <TextField
            label="Filter columns"
            placeholder="Filter columns"
            isBare
            value={filter}
            onChange={setFilter}
          />
        )
      }
    >
      <List
        label="Columns"
        columns={columns}
        rows={found}
        keyOf={({ name }) => name}
        pageSize={pageSize}
      />
    </Panel>
  );
}
