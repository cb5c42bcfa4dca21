// For a token that may only predict: it cannot list models, so it has to name one.
import { useState } from "preact/hooks";

import { getMetadata } from "../../api/calls";
import { Actions, Button } from "../../controls/buttons";
import { Form, TextField } from "../../controls/fields";
import { useLoad } from "../../controls/hooks";
import { Loaded } from "../../controls/states";
import { useCaller } from "../caller";
import { Heading } from "../heading";
import { go, links } from "../routes";
import { schemaOfMetadata } from "./schema";
import { TryRow } from "./try_row";

function NamedModel({ model }: { model: string }) {
  return (
    <Loaded from={useLoad(getMetadata, [model])}>
      {(metadata) => <TryRow model={model} schema={schemaOfMetadata(metadata)} />}
    </Loaded>
  );
}

export function PredictView({ model }: { model: string }) {
  const [text, setText] = useState(model);
  const { prefix } = useCaller();
  return (
    <>
      <Heading title="Predict" subtitle="Name a model, a version or an alias, and try a row." />
      <Form onSubmit={() => go(links.predict(text.trim()))}>
        <Actions>
          <TextField
            label="Model"
            placeholder={`${prefix}churn@prod`}
            isBare
            isRequired
            value={text}
            onChange={setText}
          />
          <Button kind="primary">Open</Button>
        </Actions>
      </Form>
      {model && <NamedModel key={model} model={model} />}
    </>
  );
}
