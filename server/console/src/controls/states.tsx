// What a view shows in place of its content, or beside it.
import type { ComponentChildren } from "preact";

import { ApiError } from "../api/http";
import { refresh } from "../api/session";
import type { Api } from "../api/types";
import type { Tone } from "../ui/layout";
import { Button } from "./buttons";
import type { Loading } from "./hooks";

/** A server's message. It is not capitalized, since it may start with a name. */
export function Message({ text }: { text: string }) {
  return (
    <>{text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}

export function Failure({ error }: { error: Error | undefined }) {
  if (!error) return null;
  return (
    <Notice tone="bad">
      <Message text={error.message} />
    </Notice>
  );
}

export function Warnings({ warnings }: { warnings: readonly Api["Warning"][] }) {
  if (warnings.length === 0) return null;
  return (
    <Notice tone="doubt">
      {warnings.map(({ message }, i) => (
        <p key={i}>
          <Message text={message} />
        </p>
      ))}
    </Notice>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Loaded<T>(props: { from: Loading<T>; children: (value: T) => ComponentChildren }) {
  const { value, error } = props.from;
  if (value !== undefined)
    return (
      <>
        {error && (
          <Notice tone="bad">
            This may be out of date: <Message text={error.message} />
          </Notice>
        )}
        {props.children(value)}
      </>
    );
  if (!error)
    return (
      <div class="skeleton" role="status" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  const isAbsent = error instanceof ApiError && error.status === 404;
  return (
    <Empty title={isAbsent ? "Not found" : "This could not be loaded"}>
      <p role="alert">
        <Message text={error.message} />
      </p>
      <Button onClick={refresh}>Try again</Button>
    </Empty>
  );
}
