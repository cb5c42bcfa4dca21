import { useState } from "preact/hooks";

import { compareVersions } from "../../api/calls";
import { Actions, Button } from "../../controls/buttons";
import { Form, TextField } from "../../controls/fields";
import { useLoad } from "../../controls/hooks";
import { Empty, Loaded } from "../../controls/states";
import { Heading } from "../heading";
import { go, links } from "../routes";
import { Comparison } from "./comparison";

/** The server's limit. */
export const mostCompared = 20;

function Compared({ models }: { models: string[] }) {
  return (
    <Loaded from={useLoad(compareVersions, [models])}>
      {(result) => <Comparison result={result} />}
    </Loaded>
  );
}

export function CompareView({ models }: { models: string[] }) {
  const [text, setText] = useState("");
  const add = () => {
    go(links.compare([...new Set([...models, text.trim()])]));
    setText("");
  };
  return (
    <>
      <Heading title="Compare versions" trail={[["Models", links.models]]}>
        <Form onSubmit={add}>
          <Actions>
            <TextField
              label="Version to add"
              placeholder="churn:3 or churn@prod"
              isBare
              isRequired
              value={text}
              onChange={setText}
            />
            <Button isInactive={models.length >= mostCompared}>Add</Button>
          </Actions>
        </Form>
      </Heading>
      <div class="chips">
        {models.map((model, at) => (
          <a
            key={at}
            class="chip neutral"
            aria-label={`Remove ${model}`}
            href={links.compare(models.filter((_, i) => i !== at))}
          >
            {model} ×
          </a>
        ))}
      </div>
      {models.length >= 2 ? (
        <Compared models={models} />
      ) : (
        <Empty title="Choose at least two versions">
          <p>Add them above, or tick them in a model's list of versions.</p>
        </Empty>
      )}
    </>
  );
}
