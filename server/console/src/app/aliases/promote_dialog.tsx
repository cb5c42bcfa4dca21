import { useState } from "preact/hooks";

import { type Body, getModel, listDatasets, promote } from "../../api/calls";
import { refresh } from "../../api/session";
import type { Api } from "../../api/types";
import { Actions, Button } from "../../controls/buttons";
import { Dialog } from "../../controls/dialog";
import { Form, type Option, Segments, Select, TextField } from "../../controls/fields";
import { useAction, useLoad } from "../../controls/hooks";
import { count } from "../../text/format";
import { ChangeFailure, ChangePreview } from "./change";

interface Props {
  name: string;
  version: number;
  alias?: string;
  onClose: () => void;
}

const modes = {
  move: { text: "All calls", verb: "Promote", hint: "The alias moves to this version." },
  canary: {
    text: "Canary",
    verb: "Start the canary",
    hint: "It serves a fraction of the alias's calls.",
  },
  shadow: {
    text: "Shadow",
    verb: "Start the shadow",
    hint: "It gets copies of calls, and callers never see its predictions.",
  },
};
type Mode = keyof typeof modes;

// No dataset's name can start like this.
const liveGate = "@live";

function requestFor(alias: string, mode: Mode, percentage: string, gate: string): Body<"SetAlias"> {
  if (mode !== "move") {
    const kind = mode === "canary" ? "EXPERIMENT_KIND_CANARY" : "EXPERIMENT_KIND_SHADOW";
    return { alias, experiment: { kind, fraction: Number(percentage) / 100 } };
  }
  if (gate === liveGate) return { alias, if_better_live: true };
  return { alias, if_better_on: gate ? { dataset: gate } : undefined };
}

export function PromoteDialog({ name, version, onClose, ...given }: Props) {
  const reference = `${name}:${version}`;
  const aliases = useLoad(getModel, [name]).value?.aliases ?? [];
  const datasets = useLoad(listDatasets, []).value ?? [];
  const [alias, setAlias] = useState(given.alias ?? "prod");
  const [mode, setMode] = useState<Mode>("move");
  const [percentage, setPercentage] = useState("10");
  const [gate, setGate] = useState("");
  const [preview, setPreview] = useState<{
    change: Api["AliasChange"];
    ending?: Api["Experiment"];
  }>();
  const { run, isBusy, error } = useAction();
  const request = requestFor(alias.trim(), mode, percentage, gate);

  const review = async () => {
    const change = await promote(reference, { ...request, dry_run: true });
    const model = await getModel(name);
    const running = model.aliases.find((other) => other.alias === change.alias)?.experiment;
    const isIdle =
      change.action === "ALIAS_ACTION_SET" && change.version === change.previous_version;
    const isKept = isIdle || change.action === "ALIAS_ACTION_END_EXPERIMENT";
    setPreview({ change, ending: isKept ? undefined : running });
  };
  const confirm = async ({ previous_version }: Api["AliasChange"]) => {
    try {
      await promote(reference, { ...request, if_version: previous_version });
      onClose();
    } catch (failure) {
      setPreview(undefined);
      throw failure;
    } finally {
      refresh();
    }
  };

  const isCandidate = aliases.some(
    (other) => other.alias === request.alias && other.experiment?.version === version,
  );
  const gates: Option<string>[] = [
    ["", "None"],
    ...(isCandidate || gate === liveGate ? [[liveGate, "Better on live outcomes"] as const] : []),
    ...datasets.map(
      (dataset) =>
        [
          `${dataset.name}:${dataset.version}`,
          `Better on ${dataset.name} (${count(dataset.rows, "row")})`,
        ] as const,
    ),
  ];
  return (
    <Dialog title={`Promote ${reference}`} onClose={onClose}>
      {preview ? (
        <>
          <ChangePreview {...preview} />
          <Actions>
            <Button isInactive={isBusy} onClick={() => setPreview(undefined)}>
              Back
            </Button>
            <Button
              kind="primary"
              isInactive={isBusy}
              onClick={() => run(() => confirm(preview.change))}
            >
              {modes[mode].verb}
            </Button>
          </Actions>
        </>
      ) : (
        <Form onSubmit={() => run(review)}>
          <TextField
            label="Alias"
            hint={aliases
              .map((other) => `${other.alias} points at version ${other.version}.`)
              .join(" ")}
            suggestions={aliases.map((other) => other.alias)}
            value={alias}
            onChange={setAlias}
            isRequired
            takesFocus
          />
          <Segments
            label="Traffic"
            hint={modes[mode].hint}
            options={(Object.keys(modes) as Mode[]).map((key) => [key, modes[key].text] as const)}
            value={mode}
            onChange={setMode}
          />
          {mode === "move" ? (
            <Select
              label="Gate"
              hint="With a gate, the alias moves only if this version is significantly better on rows that it has not seen."
              options={gates}
              value={gate}
              onChange={setGate}
            />
          ) : (
            <TextField
              label="Percentage of calls"
              range={{ min: 0.01, max: 100, step: "any" }}
              value={percentage}
              onChange={setPercentage}
              isRequired
            />
          )}
          <ChangeFailure error={error} />
          <Actions>
            <Button onClick={onClose}>Cancel</Button>
            <Button kind="primary" isInactive={isBusy}>
              {isBusy ? "Checking…" : "Review"}
            </Button>
          </Actions>
        </Form>
      )}
    </Dialog>
  );
}
