import { Select, TextArea, TextField } from "../../controls/fields";
import type { Input } from "./schema";

interface Props {
  input: Input;
  value: string;
  onChange: (text: string) => void;
}

export function InputField({ input, value, onChange }: Props) {
  const { name, kind, hint, range, categories = [] } = input;
  const shared = { label: name, hint, value, onChange };
  if (kind === "text" || kind === "array") return <TextArea {...shared} />;
  if (input.isComplete) return <Select {...shared} options={[...categories, ["", "(missing)"]]} />;
  return (
    <TextField {...shared} placeholder="(missing)" suggestions={categories}>
      {range && (
        // For the pointer only: the keyboard has the field above it.
        <input
          type="range"
          aria-hidden="true"
          tabIndex={-1}
          {...range}
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
    </TextField>
  );
}
