import { getModel } from "../../api/calls";
import { LinkButton } from "../../controls/buttons";
import { useLoad } from "../../controls/hooks";
import { Tabs } from "../../controls/panels";
import { Loaded } from "../../controls/states";
import { count } from "../../text/format";
import { Aliases } from "../aliases/aliases";
import { History } from "../aliases/history";
import { Heading } from "../heading";
import { Attention } from "../models/attention";
import { leadingVersion, purposeOf } from "../models/facts";
import { links, type ModelTab } from "../routes";
import { DriftPanel } from "./drift";
import { LivePerformance } from "./performance";
import { Versions } from "./versions";

export function ModelView({ name, tab }: { name: string; tab: ModelTab }) {
  const loading = useLoad(getModel, [name], 10_000);
  const known = loading.value;
  const newest = known?.versions.at(-1)?.model_version?.version;
  const purpose = known && purposeOf(leadingVersion(known)?.model_version);
  return (
    <>
      <Heading
        title={name}
        trail={[["Models", links.models]]}
        subtitle={
          known && [purpose, count(known.version_count, "version")].filter(Boolean).join(" · ")
        }
      >
        {newest && (
          <LinkButton href={links.version(name, newest)}>Open the newest version</LinkButton>
        )}
      </Heading>
      <Loaded from={loading}>
        {(model) => (
          <>
            <Tabs
              label="Model"
              current={links.model(name, tab)}
              tabs={[
                ["Overview", links.model(name)],
                ["Versions", links.model(name, "/versions")],
                ["History", links.model(name, "/history")],
              ]}
            />
            {tab === "" && (
              <>
                <Attention models={[model]} />
                <Aliases model={model} />
                <LivePerformance model={model} />
                <DriftPanel model={model} />
              </>
            )}
            {tab === "/versions" && <Versions model={model} />}
            {tab === "/history" && <History name={name} />}
          </>
        )}
      </Loaded>
    </>
  );
}
