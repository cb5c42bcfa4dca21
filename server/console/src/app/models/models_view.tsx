import { listModels } from "../../api/calls";
import type { Api } from "../../api/types";
import { LinkButton } from "../../controls/buttons";
import { TextField } from "../../controls/fields";
import { useDraft, useLoad } from "../../controls/hooks";
import { Panel, Stat, Stats } from "../../controls/panels";
import { Empty, Loaded } from "../../controls/states";
import { grouped } from "../../text/format";
import { Upload } from "../datasets/upload";
import { Heading } from "../heading";
import { links } from "../routes";
import { Attention } from "./attention";
import { leadingVersion, purposeOf, sum, trafficOf } from "./facts";
import { ModelList } from "./model_list";

function Overview({ models }: { models: Api["ModelOverview"][] }) {
  const [filter, setFilter] = useDraft("models", () => "");
  const troubled = models.filter(({ warnings }) => warnings.length > 0);
  const words = filter.toLowerCase().split(/\s+/);
  const found = [...troubled, ...models.filter(({ warnings }) => warnings.length === 0)].filter(
    (model) => {
      const aliases = model.aliases.map(({ alias }) => alias).join(" ");
      const purpose = purposeOf(leadingVersion(model)?.model_version);
      const text = `${model.name} ${aliases} ${purpose}`.toLowerCase();
      return words.every((word) => text.includes(word));
    },
  );
  return (
    <>
      <div class="panel">
        <Stats>
          <Stat label="Models">{grouped(models.length)}</Stat>
          <Stat label="With an alias">
            {grouped(models.filter(({ aliases }) => aliases.length > 0).length)}
          </Stat>
          <Stat label="Rows in 24 hours">{grouped(sum(models.flatMap(trafficOf)))}</Stat>
          <Stat label="Need attention" tone={troubled.length > 0 ? "doubt" : undefined}>
            {grouped(troubled.length)}
          </Stat>
        </Stats>
      </div>
      <Attention models={troubled} isLinked />
      <Panel
        title="All models"
        caption="Scores and drift are those of the version at prod, or else at another alias, or else the newest."
        tools={
          <TextField
            label="Filter models"
            placeholder="Filter models"
            isBare
            value={filter}
            onChange={setFilter}
          />
        }
      >
        {found.length > 0 ? (
          <ModelList key={filter} models={found} />
        ) : (
          <Empty title="No model matches the filter" />
        )}
      </Panel>
    </>
  );
}

export function ModelsView() {
  const models = useLoad(listModels, [], 15_000);
  return (
    <>
      <Heading title="Models">
        {!!models.value?.length && (
          <LinkButton kind="primary" href={links.datasets}>
            Train a model
          </LinkButton>
        )}
      </Heading>
      <Loaded from={models}>
        {(all) =>
          all.length > 0 ? (
            <Overview models={all} />
          ) : (
            <>
              <Empty title="No models yet">
                <p>
                  Upload a table, or open <a href={links.datasets}>a stored dataset</a>. Then choose
                  the column to predict, and train.
                </p>
              </Empty>
              <Upload />
            </>
          )
        }
      </Loaded>
    </>
  );
}
