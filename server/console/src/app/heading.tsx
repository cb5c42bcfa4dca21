import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

interface Props {
  title: string;
  /** The views above this one. */
  trail?: [text: string, href: string][];
  subtitle?: ComponentChildren;
  chips?: ComponentChildren;
  /** Its buttons. */
  children?: ComponentChildren;
}

/** A view's heading, which also names the browser's tab. */
export function Heading({ title, trail, subtitle, chips, children }: Props) {
  useEffect(() => {
    document.title = `${title} · fitd`;
  }, [title]);
  return (
    <header class="heading">
      <div>
        {trail && (
          <nav aria-label="Breadcrumbs">
            {trail.map(([text, href]) => (
              <a key={href} href={href}>
                {text}
              </a>
            ))}
          </nav>
        )}
        <div class="actions">
          <h1>{title}</h1>
          {chips}
        </div>
        {subtitle && <p>{subtitle}</p>}
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}
