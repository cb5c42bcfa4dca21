// The console's small building blocks.
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

import type { Tone } from "../ui/layout";

interface Parent {
  children?: ComponentChildren;
}

/** A titled card, with its `tools` beside the title. */
export function Panel(
  props: Parent & { title: string; caption?: ComponentChildren; tools?: ComponentChildren },
) {
  const id = useId();
  return (
    <section class="panel stack" aria-labelledby={id}>
      <header>
        <div>
          <h2 id={id}>{props.title}</h2>
          {props.caption && <p class="hint">{props.caption}</p>}
        </div>
        {props.tools && <div class="actions">{props.tools}</div>}
      </header>
      {props.children}
    </section>
  );
}

export function Chip({ tone, children }: Parent & { tone?: Tone }) {
  return <span class={`chip ${tone ?? "neutral"}`}>{children}</span>;
}

export function Stats({ children }: Parent) {
  return <dl class="stats">{children}</dl>;
}

export function Stat(props: Parent & { label: string; note?: string; tone?: Tone }) {
  return (
    <div class={props.tone}>
      <dt>{props.label}</dt>
      <dd>{props.children}</dd>
      {props.note && <dd class="hint">{props.note}</dd>}
    </div>
  );
}

/** A table cell of two lines. */
export function Noted({ note, children }: Parent & { note: string | undefined }) {
  return (
    <>
      {children}
      <span class="hint subline">{note}</span>
    </>
  );
}

export const None = () => <span class="hint">–</span>;

/** Links, so that each tab has a URL. */
export function Tabs(props: {
  label: string;
  current: string;
  tabs: [text: string, href: string][];
}) {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(([text, href]) => (
        <a key={href} href={href} aria-current={href === props.current ? "page" : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

/** Small bars without axes. Plain SVG, since a list may have hundreds. */
export function Sparkbars({ values, label }: { values: readonly number[]; label: string }) {
  const highest = Math.max(...values) || 1;
  return (
    <svg
      class="sparkbars"
      role="img"
      viewBox={`0 0 ${4 * values.length} 24`}
      preserveAspectRatio="none"
    >
      <title>{label}</title>
      {values.map((value, i) => {
        const height = Math.max(value > 0 ? 1.5 : 1, (24 * value) / highest);
        const kind = value > 0 ? undefined : "zero";
        return <rect key={i} class={kind} x={4 * i} y={24 - height} width={3} height={height} />;
      })}
    </svg>
  );
}
