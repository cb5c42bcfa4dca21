import { useEffect, useRef, useState } from "preact/hooks";

import { ApiError } from "../../api/http";
import { uploadDataset } from "../../api/upload";
import { Actions, Button } from "../../controls/buttons";
import { Form, TextField } from "../../controls/fields";
import { useAction, useDraft } from "../../controls/hooks";
import { Panel } from "../../controls/panels";
import { Failure } from "../../controls/states";
import { byteSize } from "../../text/format";
import { useCaller } from "../caller";
import { go, links } from "../routes";
import { DropZone } from "./drop_zone";
import { optionsNamedIn, type ReadChoices, ReadOptionFields, readQuery } from "./read_options";

interface Draft {
  file?: File;
  name: string;
  options: ReadChoices;
}

/** "Sales 2027.csv.gz" becomes "Sales-2027". */
function nameFor(file: File, prefix: string): string {
  const stem = file.name
    .replace(/(\.\w+)?(\.gz)?$/, "")
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[_.-]+|-+$/g, "");
  return ((stem.startsWith(prefix) ? "" : prefix) + (stem || "table")).slice(0, 100);
}

function UploadForm({
  file,
  draft,
  onChange,
}: {
  file: File;
  draft: Draft;
  onChange: (draft: Draft) => void;
}) {
  const { run, isBusy, error } = useAction();
  const [progress, setProgress] = useState(0);
  const [sentName, setSentName] = useState("");
  const transfer = useRef<AbortController | undefined>(undefined);
  const isShown = useRef(true);
  useEffect(() => () => void (isShown.current = false), []);
  const discard = () => onChange({ name: "", options: {} });
  const send = (new_version?: true) =>
    run(async () => {
      const name = draft.name.trim();
      transfer.current = new AbortController();
      setSentName(name);
      setProgress(0);
      const dataset = await uploadDataset({
        name,
        file,
        query: { ...readQuery(draft.options), file_name: file.name, new_version },
        onProgress: setProgress,
        signal: transfer.current.signal,
      });
      // The upload goes on in the background, but must not pull its user out of another view.
      if (!isShown.current) return;
      discard();
      go(links.dataset(dataset.name));
    });
  const refusal = error instanceof ApiError ? error : undefined;
  const isTaken = refusal?.reason === "NAME_TAKEN";
  const canAddVersion = isTaken && sentName === draft.name.trim();
  const isExplained = isTaken || optionsNamedIn(refusal?.message).length > 0;
  return (
    <Panel title={file.name} caption={byteSize(file.size)}>
      <Form onSubmit={() => send()}>
        <TextField
          label="Dataset name"
          problem={
            canAddVersion
              ? `"${sentName}" exists with other contents. Choose another name, or add this file as its next version, which keeps the earlier ones.`
              : undefined
          }
          value={draft.name}
          onChange={(name) => onChange({ ...draft, name })}
          isRequired
          takesFocus
        />
        <ReadOptionFields
          choices={draft.options}
          refusal={refusal?.message}
          onChange={(options) => onChange({ ...draft, options })}
        />
        {!isExplained && <Failure error={error} />}
        {isBusy && (
          <div>
            <progress aria-label="Upload" value={progress} />
            <p class="hint">
              {progress < 1
                ? `Sent ${byteSize(Math.round(progress * file.size))} of ${byteSize(file.size)}`
                : "Reading the file…"}
            </p>
          </div>
        )}
        <Actions>
          <Button kind="primary" isInactive={isBusy}>
            Upload
          </Button>
          {canAddVersion && <Button onClick={() => send(true)}>Add as a new version</Button>}
          <Button onClick={isBusy ? () => transfer.current?.abort() : discard}>Cancel</Button>
        </Actions>
      </Form>
    </Panel>
  );
}

export function Upload() {
  const { prefix } = useCaller();
  const [draft, setDraft] = useDraft<Draft>("upload", () => ({ name: "", options: {} }));
  const [attempt, setAttempt] = useState(0);
  const choose = (file: File) => {
    setDraft(
      file.name === draft.file?.name
        ? { ...draft, file }
        : { file, name: nameFor(file, prefix), options: {} },
    );
    setAttempt(attempt + 1);
  };
  return (
    <div class="upload stack">
      <DropZone onFile={choose} isCompact={!!draft.file} />
      {draft.file && (
        <UploadForm key={attempt} file={draft.file} draft={draft} onChange={setDraft} />
      )}
    </div>
  );
}
