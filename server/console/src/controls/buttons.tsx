import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

interface Props {
  children: ComponentChildren;
  kind?: "primary" | "danger";
  /** Without it, the button submits its form. */
  onClick?: () => void;
  /** It keeps the focus, which a disabled button would lose. */
  isInactive?: boolean;
}

export function Button({ children, kind, onClick, isInactive }: Props) {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${kind ?? ""}`}
      aria-disabled={isInactive}
      onClick={(event) => (isInactive ? event.preventDefault() : onClick?.())}
    >
      {children}
    </button>
  );
}

export function LinkButton({
  href,
  kind,
  children,
}: Pick<Props, "kind" | "children"> & { href: string }) {
  return (
    <a class={`button ${kind ?? ""}`} href={href}>
      {children}
    </a>
  );
}

export function Actions({ children }: { children: ComponentChildren }) {
  return <div class="actions">{children}</div>;
}

/** Browsers offer no clipboard to plain HTTP from another machine; there it selects the text. */
export function CopyButton({ source }: { source: { current: HTMLElement | null } }) {
  const [outcome, setOutcome] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(""), 2500);
    return () => clearTimeout(timer);
  }, [outcome]);
  const copy = async (element: HTMLElement) => {
    try {
      await navigator.clipboard.writeText(element.textContent);
      setOutcome("Copied");
    } catch {
      getSelection()?.selectAllChildren(element);
      setOutcome("Selected: press Ctrl+C");
    }
  };
  return (
    <Button onClick={() => void (source.current && copy(source.current))}>
      <span aria-live="polite">{outcome || "Copy"}</span>
    </Button>
  );
}
