import { useState } from "preact/hooks";

import type { Api } from "../../api/types";
import { Actions, Button, LinkButton } from "../../controls/buttons";
import { None, Panel, Stat, Stats } from "../../controls/panels";
import { count, figure } from "../../text/format";
import { useCaller } from "../caller";
import { holdoutScore, kindOf, liveScore, versionIn } from "../models/facts";
import { Traffic } from "../models/model_list";
import { links } from "../routes";
import { ExperimentResults } from "./experiment";
import { PromoteDialog } from "./promote_dialog";
import { RollbackDialog } from "./rollback_dialog";

type Model = Api["ModelOverview"];

function VersionStats({ overview }: { overview: Api["VersionOverview"] | undefined }) {
  const version = overview?.model_version;
  if (!version) return null;
  const holdout = holdoutScore(version);
  const live = liveScore(overview.live);
  return (
    <Stats>
      <Stat label="Version" note={version.spec?.learner}>
        <a href={links.version(version.name, version.version)}>
          {version.name}:{version.version}
        </a>
      </Stat>
      <Stat label="Rows in 24 hours">
        <Traffic hours={overview.hourly_rows} />
      </Stat>
      <Stat
        label={`Holdout ${holdout?.metric ?? "score"}`}
        note={version.holdout && count(version.holdout.rows, "row")}
      >
        {holdout ? figure(holdout.value) : <None />}
      </Stat>
      <Stat
        label={`Live ${live?.metric ?? "score"}`}
        note={overview.live && count(overview.live.rows, "outcome")}
        tone={overview.live?.worse_than_holdout ? "bad" : undefined}
      >
        {live ? figure(live.value) : <None />}
      </Stat>
    </Stats>
  );
}

export function Aliases({ model }: { model: Model }) {
  const { may } = useCaller();
  const [promotion, setPromotion] = useState<{ version: number; alias?: string }>();
  const [rollback, setRollback] = useState<string>();
  const { name, aliases } = model;
  const newest = model.versions.at(-1);
  const number = newest?.model_version?.version ?? 0;
  return (
    <>
      {aliases.length === 0 && (
        <Panel
          title="No alias yet"
          caption={`Callers of "${name}" get the newest version, whatever it is. An alias such as prod moves only when you promote.`}
          tools={
            may("SetAlias") && (
              <Button kind="primary" onClick={() => setPromotion({ version: number })}>
                Promote version {number}…
              </Button>
            )
          }
        >
          <VersionStats overview={newest} />
        </Panel>
      )}
      {aliases.map(({ alias, version, experiment }) => (
        <Panel
          key={alias}
          title={`${name}@${alias}`}
          tools={
            <>
              <LinkButton href={links.version(name, version, "/try")}>Try a row</LinkButton>
              {may("RollbackAlias") && !experiment && (
                <Button onClick={() => setRollback(alias)}>Roll back…</Button>
              )}
            </>
          }
        >
          <VersionStats overview={versionIn(model, version)} />
          {experiment && (
            <ExperimentResults
              key={JSON.stringify(experiment)}
              model={model}
              alias={alias}
              experiment={experiment}
            >
              {may("SetAlias") && (
                <Actions>
                  <Button onClick={() => setRollback(alias)}>End the {kindOf(experiment)}…</Button>
                  <Button
                    kind="primary"
                    onClick={() => setPromotion({ version: experiment.version, alias })}
                  >
                    Promote version {experiment.version}…
                  </Button>
                </Actions>
              )}
            </ExperimentResults>
          )}
        </Panel>
      ))}
      {promotion && (
        <PromoteDialog name={name} {...promotion} onClose={() => setPromotion(undefined)} />
      )}
      {rollback && (
        <RollbackDialog alias={`${name}@${rollback}`} onClose={() => setRollback(undefined)} />
      )}
    </>
  );
}
