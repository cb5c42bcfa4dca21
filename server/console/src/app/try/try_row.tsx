import { useEffect, useRef, useState } from "preact/hooks";

import { token } from "../../api/session";
import { Button, CopyButton } from "../../controls/buttons";
import { Segments } from "../../controls/fields";
import { useDraft, useLoad } from "../../controls/hooks";
import { Panel } from "../../controls/panels";
import { Failure, Loaded } from "../../controls/states";
import { InputField } from "./input_field";
import { type Prediction, predictRow } from "./prediction";
import { PredictionResult } from "./result";
import { cellOf, type Cells, type Schema } from "./schema";
import { type Call, snippets } from "./snippets";

type Language = keyof typeof snippets;

const pauseMs = 120;

function Snippet({ call }: { call: Call }) {
  const [language, setLanguage] = useDraft<Language>("language", () => "curl");
  const code = useRef<HTMLPreElement>(null);
  return (
    <Panel
      title="Make this call"
      tools={
        <>
          <Segments
            label="Language"
            isBare
            options={Object.keys(snippets) as Language[]}
            value={language}
            onChange={setLanguage}
          />
          <CopyButton source={code} />
        </>
      }
    >
      <pre class="snippet" ref={code} tabIndex={0}>
        {snippets[language](call)}
      </pre>
    </Panel>
  );
}

export function TryRow({ model, schema }: { model: string; schema: Schema }) {
  const { inputs } = schema;
  const [typed, setTyped] = useDraft(`row of ${model}`, () => new Map<string, string>());
  const [settled, setSettled] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(typed), pauseMs);
    return () => clearTimeout(timer);
  }, [typed]);
  const cellsOf = (texts: typeof typed): Cells =>
    inputs.map((input) => [input.name, cellOf(input, texts.get(input.name) ?? input.initial)]);
  const { value, error } = useLoad(predictRow, [model, cellsOf(settled), schema.extras]);
  // The last prediction stays, dimmed, so that the page does not jump with each key.
  const last = useRef<Prediction | undefined>(undefined);
  last.current = value ?? last.current;
  return (
    <>
      <div class="halves">
        <Panel
          title="Inputs"
          caption="These rows do not count toward traffic or drift."
          tools={
            <Button isInactive={typed.size === 0} onClick={() => setTyped(new Map())}>
              Reset
            </Button>
          }
        >
          <div class="field-grid">
            {inputs.map((input) => (
              <InputField
                key={input.name}
                input={input}
                value={typed.get(input.name) ?? input.initial}
                onChange={(text) => setTyped(new Map(typed).set(input.name, text))}
              />
            ))}
          </div>
        </Panel>
        <div class="pinned" aria-busy={!error && (!value || typed !== settled)}>
          <Panel title="Prediction" caption={last.current && `By ${last.current.response.model}`}>
            {error ? (
              <Failure error={error} />
            ) : (
              <Loaded from={{ value: last.current }}>
                {(prediction) => <PredictionResult prediction={prediction} inputs={inputs} />}
              </Loaded>
            )}
          </Panel>
        </div>
      </div>
      <Snippet
        call={{
          model,
          cells: cellsOf(typed),
          extras: last.current?.extras ?? [],
          hasToken: token.value !== "",
        }}
      />
    </>
  );
}
