import { listHistory } from "../../api/calls";
import type { Api } from "../../api/types";
import { useLoad } from "../../controls/hooks";
import { List, type ListColumn } from "../../controls/list";
import { Chip, Noted, Panel } from "../../controls/panels";
import { Empty, Loaded } from "../../controls/states";
import { timeText } from "../../text/format";
import { fractionText, kindOf } from "../models/facts";
import { links } from "../routes";
import { comparisonText } from "./change";

type Change = Api["AliasChange"];

function Deed({ change }: { change: Change }) {
  const { model, action, previous_version, version, experiment } = change;
  const link = (number: number) => <a href={links.version(model, number)}>version {number}</a>;
  if (experiment && action === "ALIAS_ACTION_START_EXPERIMENT")
    return (
      <>
        Started a {kindOf(experiment)} of {link(experiment.version)} on{" "}
        {fractionText(experiment.fraction)} of the calls
      </>
    );
  if (experiment && action === "ALIAS_ACTION_END_EXPERIMENT")
    return (
      <>
        Ended the {kindOf(experiment)} of {link(experiment.version)}
      </>
    );
  if (action === "ALIAS_ACTION_DELETE") return <>Removed from {link(previous_version)}</>;
  if (previous_version === 0) return <>Created at {link(version)}</>;
  return (
    <>
      {action === "ALIAS_ACTION_ROLLBACK" ? "Rolled back" : "Moved"} from {link(previous_version)}{" "}
      to {link(version)}
    </>
  );
}

const columns: ListColumn<Change>[] = [
  {
    heading: "When",
    cell: ({ change_time, actor }) => (
      <Noted note={actor && `by ${actor}`}>{timeText(change_time)}</Noted>
    ),
  },
  { heading: "Alias", cell: ({ alias }) => <Chip tone="plain">{alias}</Chip> },
  {
    heading: "Change",
    cell: (change) => (
      <Noted note={change.comparison && `Passed the gate: ${comparisonText(change.comparison)}`}>
        <Deed change={change} />
      </Noted>
    ),
  },
];

export function History({ name }: { name: string }) {
  return (
    <Loaded from={useLoad(listHistory, [name], 30_000)}>
      {(changes) =>
        changes.length > 0 ? (
          <Panel title="History" caption="Every change of an alias, the newest first.">
            <List
              label="History"
              columns={columns}
              rows={changes}
              keyOf={(change) => changes.indexOf(change)}
            />
          </Panel>
        ) : (
          <Empty title="No version has been promoted yet" />
        )
      }
    </Loaded>
  );
}
