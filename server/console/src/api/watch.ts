import { disconnection, encoded, failureOf, overNetwork, send } from "./http";
import type { Api } from "./types";

// The server sends an event at least every ten seconds.
const silenceMs = 30_000;

export const hasEnded = ({ state }: Api["Job"]) =>
  state !== "JOB_STATE_QUEUED" && state !== "JOB_STATE_RUNNING";

/** Reports each state of a job until it ends. It uses fetch, since EventSource sends no token. */
export async function watchJob(id: string, onJob: (job: Api["Job"]) => void, signal: AbortSignal) {
  const response = await send(encoded`v1/jobs/${id}:watch`, { signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const timer = setTimeout(() => void reader.cancel(), silenceMs);
    const { value } = await overNetwork(reader.read(), signal).finally(() => clearTimeout(timer));
    if (value === undefined) break;
    const events = (unfinished + value).split("\n\n");
    unfinished = events.pop() ?? "";
    for (const event of events) {
      const lines = event.split("\n");
      const data = lines.find((line) => line.startsWith("data:"))?.slice("data:".length);
      if (data === undefined) continue;
      if (lines.includes("event: error")) throw failureOf(500, data, "");
      const job = JSON.parse(data) as Api["Job"];
      onJob(job);
      if (hasEnded(job)) return;
    }
  }
  throw disconnection();
}
