import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  title: string;
  /** Without it, Escape does not close the dialog. */
  onClose?: () => void;
  children: ComponentChildren;
}

/** Modal for as long as it is rendered. Then the focus returns to where it was. */
export function Dialog({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  // Read before a child can take the focus.
  const [opener] = useState(document.activeElement);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () =>
      void setTimeout(() => {
        if (opener instanceof HTMLElement && opener.isConnected) opener.focus();
        else document.querySelector("main")?.focus({ preventScroll: true });
      });
  }, [opener]);
  return (
    <dialog
      ref={dialog}
      class="stack"
      aria-labelledby={id}
      onClose={onClose ?? (({ currentTarget }) => currentTarget.showModal())}
    >
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}
