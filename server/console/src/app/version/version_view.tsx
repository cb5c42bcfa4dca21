import { useState } from "preact/hooks";

import { getModel, getVersion } from "../../api/calls";
import { Button, LinkButton } from "../../controls/buttons";
import { useLoad } from "../../controls/hooks";
import { Chip, Tabs } from "../../controls/panels";
import { Loaded } from "../../controls/states";
import { VersionReport, versionSubtitle } from "../../report/reports";
import { PromoteDialog } from "../aliases/promote_dialog";
import { RollbackDialog } from "../aliases/rollback_dialog";
import { useCaller } from "../caller";
import { Heading } from "../heading";
import { fractionText, kindOf } from "../models/facts";
import { links, type VersionTab } from "../routes";
import { schemaOfVersion } from "../try/schema";
import { TryRow } from "../try/try_row";

export function VersionView({
  name,
  number,
  tab,
}: {
  name: string;
  number: string;
  tab: VersionTab;
}) {
  const reference = `${name}:${number}`;
  const loading = useLoad(getVersion, [reference]);
  const aliases = useLoad(getModel, [name], 15_000).value?.aliases ?? [];
  const { may } = useCaller();
  const [isPromoting, setPromoting] = useState(false);
  const [rollback, setRollback] = useState<string>();
  const own = aliases.filter(({ version }) => version === Number(number));
  const rival = aliases.find(({ version }) => version !== Number(number));
  return (
    <>
      <Heading
        title={reference}
        trail={[
          ["Models", links.models],
          [name, links.model(name)],
          ["Versions", links.model(name, "/versions")],
        ]}
        subtitle={loading.value && versionSubtitle(loading.value)}
        chips={aliases.flatMap(({ alias, version, experiment }) => [
          version === Number(number) && (
            <Chip key={alias} tone="plain">
              {alias}
            </Chip>
          ),
          experiment?.version === Number(number) && (
            <Chip key={`${alias} experiment`}>
              {kindOf(experiment)} of {alias} · {fractionText(experiment.fraction)}
            </Chip>
          ),
        ])}
      >
        {loading.value && (
          <>
            {rival && (
              <LinkButton href={links.compare([`${name}:${rival.version}`, reference])}>
                Compare with {rival.alias}
              </LinkButton>
            )}
            {may("RollbackAlias") &&
              own.map(({ alias, experiment }) => (
                <Button key={alias} onClick={() => setRollback(alias)}>
                  {experiment ? `End the ${kindOf(experiment)} of` : "Roll back"} {alias}…
                </Button>
              ))}
            {may("SetAlias") && (
              <Button kind="primary" onClick={() => setPromoting(true)}>
                Promote…
              </Button>
            )}
          </>
        )}
      </Heading>
      <Loaded from={loading}>
        {(version) => (
          <>
            <Tabs
              label="Version"
              current={links.version(name, number, tab)}
              tabs={[
                ["Report", links.version(name, number)],
                ["Try a row", links.version(name, number, "/try")],
              ]}
            />
            {tab === "/try" ? (
              <TryRow key={version.model_id} model={reference} schema={schemaOfVersion(version)} />
            ) : (
              <div class="report">
                <VersionReport version={version} />
              </div>
            )}
          </>
        )}
      </Loaded>
      {isPromoting && (
        <PromoteDialog name={name} version={Number(number)} onClose={() => setPromoting(false)} />
      )}
      {rollback && (
        <RollbackDialog alias={`${name}@${rollback}`} onClose={() => setRollback(undefined)} />
      )}
    </>
  );
}
