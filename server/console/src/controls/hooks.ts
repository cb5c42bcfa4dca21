import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { ApiError, ConnectionError } from "../api/http";
import { generation } from "../api/session";
import type { Store } from "../api/store";

export function useStore<T>(store: Store<T>): T {
  const [, setValue] = useState(store.value);
  useLayoutEffect(() => {
    setValue(store.value);
    return store.subscribe(() => setValue(store.value));
  }, [store]);
  return store.value;
}

export const asError = (thrown: unknown) =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

/** Whether the session itself deals with it: by reconnecting, or by asking for a token. */
export const isInterruption = (error: Error) =>
  error instanceof ConnectionError || (error instanceof ApiError && error.status === 401);

/** With neither, it is loading. With both, the value is from before the error. */
export interface Loading<T> {
  value?: T;
  error?: Error;
}

/**
 * Calls `load(...args)`, and again when the arguments change, when the session refreshes, and every
 * `everyMs` while the tab is visible. The value stays while it is loaded again.
 */
export function useLoad<Args extends unknown[], T>(
  load: (...args: Args) => Promise<T>,
  args: Args,
  everyMs?: number,
): Loading<T> {
  const key = JSON.stringify(args);
  const epoch = useStore(generation);
  const [state, setState] = useState<Loading<T> & { key?: string }>({});
  const latest = useRef(() => load(...args));
  latest.current = () => load(...args);
  useEffect(() => {
    let isCurrent = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const schedule = () => {
      if (!isCurrent || !everyMs) return;
      timer = setTimeout(() => (document.hidden ? schedule() : run()), everyMs);
    };
    const run = () => {
      latest
        .current()
        .then((value) => {
          if (isCurrent) setState({ key, value });
        })
        .catch((thrown: unknown) => {
          const error = asError(thrown);
          if (!isCurrent || isInterruption(error)) return;
          setState((last) => ({ key, error, value: last.key === key ? last.value : undefined }));
        })
        .finally(schedule);
    };
    run();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [key, epoch, everyMs]);
  return state.key === key ? state : {};
}

/** Runs one change at a time, and remembers why the last one failed. */
export function useAction() {
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  const isRunning = useRef(false);
  const run = (action: () => Promise<void>) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    const end = (error?: Error) => {
      isRunning.current = false;
      setState({ isBusy: false, error });
    };
    action().then(
      () => end(),
      (thrown: unknown) => end(asError(thrown)),
    );
  };
  return { ...state, run };
}

const drafts = new Map<string, unknown>();

/** State that outlives its view, so that leaving a form loses nothing. `key` must not change. */
export function useDraft<T>(key: string, initial: () => T): [T, (value: T) => void] {
  const [value, setValue] = useState(() => (drafts.get(key) as T | undefined) ?? initial());
  const set = (next: T) => {
    drafts.set(key, next);
    setValue(next);
  };
  return [value, set];
}
