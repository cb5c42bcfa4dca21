import { useRef } from "preact/hooks";

import { crossValidate, listLearners, train } from "../../api/calls";
import type { Api } from "../../api/types";
import { Actions, Button } from "../../controls/buttons";
import { Form, type Option, Segments, Select, TextField } from "../../controls/fields";
import { useAction, useLoad } from "../../controls/hooks";
import { Panel } from "../../controls/panels";
import { Failure } from "../../controls/states";
import { go, links } from "../routes";
import { type Plan, specOf } from "./plan";

interface Props {
  dataset: Api["Dataset"];
  plan: Plan;
  onChange: (plan: Plan) => void;
}

const tasks: Option<Api["Task"]>[] = [
  ["TASK_UNSPECIFIED", "Infer it from the target"],
  ["TASK_CLASSIFICATION", "Classification"],
  ["TASK_REGRESSION", "Regression"],
];

// crypto.randomUUID is absent from plain HTTP to another machine.
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** The same request gets the same id, so sending it again after a lost response starts one job. */
function useRequestId() {
  const ids = useRef(new Map<string, string>());
  return (request: unknown) => {
    const key = JSON.stringify(request);
    const id = ids.current.get(key) ?? `console-${randomId()}`;
    ids.current.set(key, id);
    return id;
  };
}

function Hyperparameters({
  learner,
  plan,
  onChange,
}: Omit<Props, "dataset"> & { learner: Api["Learner"] }) {
  return (
    <details>
      <summary>Hyperparameters</summary>
      <div class="stack">
        {learner.params.map(({ name, help, default_value, choices }) => (
          <TextField
            key={name}
            label={name}
            hint={help}
            placeholder={
              typeof default_value === "string" ? default_value : JSON.stringify(default_value)
            }
            suggestions={choices}
            value={plan.params[name] ?? ""}
            onChange={(text) => onChange({ ...plan, params: { ...plan.params, [name]: text } })}
          />
        ))}
      </div>
    </details>
  );
}

export function TrainForm({ dataset, plan, onChange }: Props) {
  const learners = useLoad(listLearners, []);
  const { run, isBusy, error } = useAction();
  const idOf = useRequestId();
  const bind = <Key extends keyof Plan>(key: Key) => ({
    value: plan[key],
    onChange: (value: Plan[Key]) => onChange({ ...plan, [key]: value }),
  });
  const learner = plan.isAutoml
    ? undefined
    : learners.value?.find(({ name }) => name === plan.learner);
  const needsTarget =
    learner?.tasks.some((task) => /CLASSIFICATION|REGRESSION|POLICY/.test(task)) ?? true;
  const names = dataset.columns.map(({ name }) => name);
  const start = (model?: string) =>
    run(async () => {
      if (needsTarget && !plan.target) throw new Error("Choose the column to predict.");
      const request = {
        data: { dataset: `${dataset.name}:${dataset.version}` },
        spec: specOf(plan),
      };
      const body = { ...request, request_id: idOf([model, request]) };
      const job = await (model === undefined ? crossValidate(body) : train(model, body));
      go(links.job(job.id));
    });
  return (
    <Panel title="Train a model">
      <Form onSubmit={() => start(plan.model.trim())}>
        <Select<string>
          label="Target"
          options={[["", needsTarget ? "Choose the column to predict" : "None"], ...names]}
          isRequired={needsTarget}
          {...bind("target")}
        />
        <Segments
          label="Method"
          options={["One learner", "AutoML"]}
          value={plan.isAutoml ? "AutoML" : "One learner"}
          onChange={(method) => onChange({ ...plan, isAutoml: method === "AutoML" })}
        />
        {plan.isAutoml ? (
          <TextField
            label="Time limit in seconds"
            hint="AutoML tries many learners, and keeps the best or an ensemble."
            range={{ min: 1, step: 1 }}
            isRequired
            {...bind("seconds")}
          />
        ) : (
          <Select
            label="Learner"
            hint={learner?.summary}
            problem={learners.error?.message}
            options={
              learners.value?.flatMap(({ name }) => (name === "auto" ? [] : name)) ?? [plan.learner]
            }
            value={plan.learner}
            onChange={(name) => onChange({ ...plan, learner: name, params: {} })}
          />
        )}
        <TextField
          label="Model name"
          hint="A name in use gets a new version, and callers of the bare name get that."
          isRequired
          {...bind("model")}
        />
        <details>
          <summary>Task and splitting</summary>
          <div class="stack">
            <Select label="Task" options={tasks} {...bind("task")} />
            <Select<string>
              label="Time column"
              hint="Score only on rows later than the training rows."
              options={[["", "None"], ...names]}
              {...bind("timeColumn")}
            />
            <Select<string>
              label="Group column"
              hint="Keep rows of the same value on one side of each split."
              options={[["", "None"], ...names]}
              {...bind("groupColumn")}
            />
          </div>
        </details>
        {!!learner?.params.length && (
          <Hyperparameters learner={learner} plan={plan} onChange={onChange} />
        )}
        <Failure error={error} />
        <Actions>
          <Button kind="primary" isInactive={isBusy}>
            Train
          </Button>
          <Button isInactive={isBusy} onClick={() => start()}>
            Cross-validate
          </Button>
        </Actions>
      </Form>
    </Panel>
  );
}
