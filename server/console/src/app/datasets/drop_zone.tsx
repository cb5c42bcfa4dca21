import { useEffect, useState } from "preact/hooks";

/** It takes a file dropped anywhere on the page, where the browser would otherwise open it. */
export function DropZone({
  onFile,
  isCompact,
}: {
  onFile: (file: File) => void;
  isCompact: boolean;
}) {
  const [isTargeted, setTargeted] = useState(false);
  useEffect(() => {
    const listeners = new AbortController();
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setTargeted(event.type === "dragover");
      const [file] = event.dataTransfer.files;
      if (event.type === "drop" && file) onFile(file);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, onDrag, { signal: listeners.signal });
    return () => listeners.abort();
  }, [onFile]);
  return (
    <label class={`drop-zone ${isTargeted ? "targeted" : ""} ${isCompact ? "compact" : ""}`}>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d="M12 15V4m-4.5 4.5L12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3" />
      </svg>
      <span>
        Drop a file here, or <b>choose one</b>
      </span>
      <span class="hint">CSV, JSON, Parquet or Arrow</span>
      <input
        type="file"
        class="unseen"
        onChange={({ currentTarget }) => {
          const file = currentTarget.files?.[0];
          if (file) onFile(file);
          // So that the same file can be chosen again, once it is corrected.
          currentTarget.value = "";
        }}
      />
    </label>
  );
}
