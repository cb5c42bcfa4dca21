import { createContext } from "preact";
import { useContext } from "preact/hooks";

import type { Api, Operations } from "../api/types";

export const CallerContext = createContext<Api["GetCallerResponse"] | undefined>(undefined);

/** What the token may do. The server enforces it; this only decides what to offer. */
export function useCaller() {
  const caller = useContext(CallerContext);
  return {
    prefix: caller?.prefix ?? "",
    may: (operation: keyof Operations) => caller?.operations.includes(operation) ?? false,
  };
}
