import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";

import { Message } from "./states";

interface Labelled {
  label: string;
  /** The label is then only for screen readers. */
  isBare?: boolean;
  hint?: string;
  /** The server's objection to the value. */
  problem?: string;
}

interface Bound<T> extends Labelled {
  value: T;
  onChange: (value: T) => void;
}

interface ControlAttributes {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

function Field(
  props: Labelled & { control: (attributes: ControlAttributes) => ComponentChildren },
) {
  const id = useId();
  return (
    <div class="field">
      <label for={id} class={props.isBare ? "unseen" : undefined}>
        {props.label}
      </label>
      {props.control({ id, "aria-describedby": `${id}-help`, "aria-invalid": !!props.problem })}
      <div id={`${id}-help`}>
        {props.problem ? (
          <p class="problem" role="alert">
            <Message text={props.problem} />
          </p>
        ) : (
          props.hint && <p class="hint">{props.hint}</p>
        )}
      </div>
    </div>
  );
}

interface TextProps extends Bound<string> {
  placeholder?: string;
  isRequired?: boolean;
  isSecret?: boolean;
  /** When it first appears. */
  takesFocus?: boolean;
  suggestions?: readonly string[];
  /** Makes it a field for numbers. */
  range?: { min: number; max?: number; step: number | "any" };
  /** Stands between the input and the hint. */
  children?: ComponentChildren;
}

export function TextField(props: TextProps) {
  const { value, onChange, suggestions, range, takesFocus } = props;
  const ref = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (takesFocus) ref.current?.focus();
  }, [takesFocus]);
  const shared = {
    ref,
    value,
    placeholder: props.placeholder,
    required: props.isRequired,
    autocomplete: "off",
    spellcheck: false,
    onInput: (event: { currentTarget: HTMLInputElement }) => onChange(event.currentTarget.value),
  };
  const control = (attributes: ControlAttributes) => {
    const list = suggestions?.length ? `${attributes.id}-list` : undefined;
    if (props.isSecret) return <input type="password" {...attributes} {...shared} />;
    if (range) return <input type="number" {...attributes} {...shared} {...range} />;
    return (
      <>
        <input type="text" {...attributes} {...shared} list={list} />
        <datalist id={list}>
          {suggestions?.map((text) => (
            <option key={text} value={text} />
          ))}
        </datalist>
        {props.children}
      </>
    );
  };
  return <Field {...props} control={control} />;
}

export function TextArea(props: Bound<string>) {
  const control = (attributes: ControlAttributes) => (
    <textarea
      {...attributes}
      rows={3}
      value={props.value}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
  return <Field {...props} control={control} />;
}

/** A value, and its text if that differs. */
export type Option<T extends string> = T | readonly [value: T, text: string];

const pairOf = <T extends string>(option: Option<T>): readonly [T, string] =>
  typeof option === "string" ? [option, option] : option;

type ChoiceProps<T extends string> = Bound<T> & { options: readonly Option<T>[] };

export function Select<T extends string>(props: ChoiceProps<T> & { isRequired?: boolean }) {
  const control = (attributes: ControlAttributes) => (
    <select
      {...attributes}
      required={props.isRequired}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value as T)}
    >
      {props.options.map(pairOf).map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
  return <Field {...props} control={control} />;
}

/** A few choices, all in sight. They are radio buttons, so the arrow keys move among them. */
export function Segments<T extends string>(props: ChoiceProps<T>) {
  const name = useId();
  return (
    <fieldset class="field">
      <legend class={props.isBare ? "unseen" : undefined}>{props.label}</legend>
      <div class="segments">
        {props.options.map(pairOf).map(([value, text]) => (
          <label key={value}>
            <input
              type="radio"
              name={name}
              checked={value === props.value}
              onChange={() => props.onChange(value)}
            />
            {text}
          </label>
        ))}
      </div>
      {props.hint && <p class="hint">{props.hint}</p>}
    </fieldset>
  );
}

export function Checkbox(props: Bound<boolean> & { isDisabled?: boolean }) {
  return (
    <input
      type="checkbox"
      aria-label={props.label}
      checked={props.value}
      disabled={props.isDisabled}
      onChange={(event) => props.onChange(event.currentTarget.checked)}
    />
  );
}

export function Form(props: { onSubmit: () => void; children: ComponentChildren }) {
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit();
      }}
    >
      {props.children}
    </form>
  );
}
