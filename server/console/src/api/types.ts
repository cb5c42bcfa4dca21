// The API's types. `npm run types` generates them from a server's OpenAPI description.
import type { components, operations } from "../../generated/api";

export type Operations = operations;

/** A message as the server writes it: only a field that can be absent is optional. */
export type Api = components["schemas"];

/** A message as a caller may write it. */
export type Sparse<T> = T extends readonly (infer Item)[]
  ? Sparse<Item>[]
  : T extends object
    ? { [Key in keyof T]?: Sparse<T[Key]> }
    : T;
