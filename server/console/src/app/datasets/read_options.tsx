import { useLayoutEffect, useRef } from "preact/hooks";

import type { Query } from "../../api/http";
import type { Api } from "../../api/types";
import { type Option, Select, TextField } from "../../controls/fields";

type Name = keyof Api["ReadOptions"];

/** What is absent or empty is left to the server. */
export type ReadChoices = Partial<Record<Name, string>>;

export const separators = [
  [",", "comma"],
  [";", "semicolon"],
  ["\t", "tab"],
  ["|", "pipe"],
  [" ", "space"],
] as const;
export const dateOrders = [
  ["dmy", "day first"],
  ["mdy", "month first"],
] as const;

const fields: { name: Name; label: string; options?: readonly Option<string>[] }[] = [
  { name: "separator", label: "Separator", options: separators },
  { name: "encoding", label: "Encoding" },
  {
    name: "header",
    label: "Header",
    options: [
      ["true", "the first row names the columns"],
      ["false", "none"],
    ],
  },
  {
    name: "decimal_mark",
    label: "Decimal mark",
    options: [
      [".", "point, as in 1.5"],
      [",", "comma, as in 1,5"],
    ],
  },
  { name: "date_order", label: "Date order", options: dateOrders },
  { name: "footer_lines", label: "Footer lines" },
];

export const readQuery = (choices: ReadChoices): Query =>
  Object.fromEntries(
    fields.flatMap(({ name }) => (choices[name] ? [[`options.${name}`, choices[name]]] : [])),
  );

/** The options that a server's message advises, in its order. */
export const optionsNamedIn = (message = "") =>
  [...message.matchAll(/`options\.(\w+)/g)].flatMap(
    ([, named]) => fields.find(({ name }) => name === named)?.name ?? [],
  );

interface Props {
  choices: ReadChoices;
  /** It is shown beside the first option that it names, which gets the focus. */
  refusal?: string;
  onChange: (choices: ReadChoices) => void;
}

export function ReadOptionFields({ choices, refusal, onChange }: Props) {
  const details = useRef<HTMLDetailsElement>(null);
  const [blamed] = optionsNamedIn(refusal);
  useLayoutEffect(() => {
    if (!blamed || !details.current) return;
    details.current.open = true;
    details.current.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [blamed]);
  return (
    <details ref={details}>
      <summary>How to read the file</summary>
      <div class="field-grid">
        {fields.map(({ name, label, options }) => {
          const shared = {
            label,
            problem: name === blamed ? refusal : undefined,
            value: choices[name] ?? "",
            onChange: (value: string) => onChange({ ...choices, [name]: value }),
          };
          if (options)
            return <Select key={name} {...shared} options={[["", "detect"], ...options]} />;
          return name === "encoding" ? (
            <TextField
              key={name}
              {...shared}
              placeholder="utf-8"
              suggestions={["windows-1252", "iso-8859-1", "utf-16", "shift_jis", "gb18030"]}
            />
          ) : (
            <TextField key={name} {...shared} placeholder="detect" range={{ min: 0, step: 1 }} />
          );
        })}
      </div>
    </details>
  );
}
