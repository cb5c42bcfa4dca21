// Uploads a file, trains a model on it, follows the job and predicts, with nothing but fetch.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} state
 * @property {number} progress
 * @property {{message: string}} [error]
 */

/**
 * Sends a request, and throws if it is refused.
 * @param {string} method
 * @param {string} path
 * @param {string | AsyncIterable<Uint8Array>} [body]
 * @returns {Promise<Response>}
 */
async function call(method, path, body) {
  const headers = { authorization: `Bearer ${process.env.FITD_TOKEN}` };
  const url = process.env.FITD_URL + path;
  const response = await fetch(url, { method, headers, body, duplex: "half" });
  if (response.ok) return response;
  const failure = /** @type {{reason: string, error: string}} */ (await response.json());
  throw new Error(`${failure.reason}: ${failure.error}`);
}

/**
 * The lines of a body as they arrive. Iterating throws if the body breaks off.
 * @param {Response} response
 * @returns {AsyncIterable<string>}
 */
function linesOf(response) {
  return createInterface({ input: Readable.from(response.body ?? []) });
}

/**
 * Prints a job's progress until it ends, and throws unless it succeeded.
 * @param {Job} job
 * @returns {Promise<void>}
 */
async function follow(job) {
  let isError = false;
  for await (const line of linesOf(await call("GET", `/v1/jobs/${job.id}:watch`))) {
    isError ||= line === "event: error";
    if (!line.startsWith("data: ")) continue;
    const data = JSON.parse(line.slice("data: ".length));
    if (isError) throw new Error(`${data.reason}: ${data.error}`);
    job = data;
    console.log(job.state, `${Math.round(100 * job.progress)}%`);
  }
  if (job.state !== "JOB_STATE_SUCCEEDED") throw new Error(job.error?.message ?? job.state);
}

/**
 * @param {string} name
 * @returns {AsyncIterable<Uint8Array>}
 */
function sample(name) {
  return createReadStream(new URL(`../${name}`, import.meta.url));
}

await call("PUT", "/v1/datasets/birds", sample("penguins.csv"));
const request = { data: { dataset: "birds" }, spec: { targets: ["species"] } };
const started = await call("POST", "/v1/models/birds:train", JSON.stringify(request));
await follow(/** @type {Job} */ (await started.json()));

const batch = await call("POST", "/v1/models/birds:batchPredict", sample("new_penguins.csv"));
const species = [];
for await (const line of linesOf(batch)) species.push(JSON.parse(line).prediction);
console.log(batch.headers.get("fitd-model"), "says", species.join(", "));
