// The frame of every page. A section without any card hides itself.
import type { ComponentChildren } from "preact";

export type Tone = "plain" | "good" | "doubt" | "bad";

interface Parent {
  children?: ComponentChildren;
}

/** A page's heading. Its children, such as buttons, stand beside it. */
export function Masthead(props: Parent & { kind: string; title: string; subtitle?: string }) {
  return (
    <header class="masthead">
      <div>
        <p class="kind">{props.kind}</p>
        <h1>{props.title}</h1>
        {props.subtitle && <p>{props.subtitle}</p>}
      </div>
      {props.children}
    </header>
  );
}

export function Section({ title, children }: Parent & { title: string }) {
  return (
    <section class="section">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** One, two or three cards abreast, as their number and the window allow. */
export function Cards({ children }: Parent) {
  return <div class="cards">{children}</div>;
}

export function Card({ title, caption, children }: Parent & { title: string; caption?: string }) {
  return (
    <figure class="card">
      <figcaption>
        <h3>{title}</h3>
        {caption && <p>{caption}</p>}
      </figcaption>
      <div>{children}</div>
    </figure>
  );
}

export function Banner({ tone, title, children }: Parent & { tone: Tone; title?: string }) {
  return (
    <div class={`banner ${tone}`}>
      {title && <h2>{title}</h2>}
      {children}
    </div>
  );
}

export function Notes({ notes }: { notes: readonly string[] }) {
  const lines = notes.filter((note) => note !== "");
  if (lines.length === 0) return null;
  return (
    <div class="notes">
      {lines.map((line) => (
        <p key={line}>{line}</p>
      ))}
    </div>
  );
}
