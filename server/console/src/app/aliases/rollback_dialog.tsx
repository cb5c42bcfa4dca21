import { promote, rollBack } from "../../api/calls";
import { refresh } from "../../api/session";
import type { Api } from "../../api/types";
import { Actions, Button } from "../../controls/buttons";
import { Dialog } from "../../controls/dialog";
import { useAction, useLoad } from "../../controls/hooks";
import { Failure, Loaded } from "../../controls/states";
import { kindOf } from "../models/facts";
import { ChangeFailure, ChangePreview } from "./change";

const effectOf = ({ action, previous_version, version, experiment }: Api["AliasChange"]) =>
  JSON.stringify([action, previous_version, version, experiment]);

export function RollbackDialog({ alias, onClose }: { alias: string; onClose: () => void }) {
  const preview = useLoad(rollBack, [alias, { dry_run: true }]);
  const { run, isBusy, error } = useAction();
  const confirm = async (shown: Api["AliasChange"]) => {
    try {
      // An experiment starts and ends without moving the alias, so `if_version` would not notice.
      if (effectOf(await rollBack(alias, { dry_run: true })) !== effectOf(shown))
        throw new Error("The alias has changed meanwhile, so nothing was done. Review it again.");
      const expected = { if_version: shown.previous_version };
      // Promoting the present version ends an experiment, and unlike a rollback can move nothing.
      await (shown.action === "ALIAS_ACTION_END_EXPERIMENT"
        ? promote(`${shown.model}:${shown.version}`, { ...expected, alias: shown.alias })
        : rollBack(alias, expected));
      onClose();
    } finally {
      refresh();
    }
  };
  const change = preview.error ? undefined : preview.value;
  const ended = change?.action === "ALIAS_ACTION_END_EXPERIMENT" ? change.experiment : undefined;
  const verb = ended ? `End the ${kindOf(ended)}` : "Roll back";
  return (
    <Dialog title={ended ? `${verb} of ${alias}` : `${verb} ${alias}`} onClose={onClose}>
      <ChangeFailure error={error} />
      {preview.error ? (
        <Failure error={preview.error} />
      ) : (
        <Loaded from={preview}>{(shown) => <ChangePreview change={shown} />}</Loaded>
      )}
      <Actions>
        <Button onClick={onClose}>Cancel</Button>
        {change && (
          <Button kind="danger" isInactive={isBusy} onClick={() => run(() => confirm(change))}>
            {verb}
          </Button>
        )}
      </Actions>
    </Dialog>
  );
}
