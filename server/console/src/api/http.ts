// Requests and their failures. URLs are relative, so the console works behind a path prefix.
import { needsToken, noteDisconnection, token } from "./session";
import type { Api } from "./types";

/** The server refused the request. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** No response arrived, so a change may or may not have been made. */
export class ConnectionError extends Error {
  constructor() {
    super("The connection to the server was lost before it responded.");
  }
}

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

export interface Options {
  query?: Query;
  /** Makes it a POST. */
  body?: object;
  signal?: AbortSignal;
  /** In place of the session's. */
  token?: string;
}

/** A template tag that percent-encodes each value. */
export const encoded = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value ?? []].flat().map((item) => `${key}=${encodeURIComponent(item)}`),
  );
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}

export const authorization = (secret = token.value): Record<string, string> =>
  secret ? { Authorization: `Bearer ${secret}` } : {};

export function disconnection(): ConnectionError {
  noteDisconnection();
  return new ConnectionError();
}

export function failureOf(status: number, text: string, sentToken: string): Error {
  let failure: Api["HttpError"] | undefined;
  try {
    failure = JSON.parse(text) as Api["HttpError"];
  } catch {
    // A proxy responded, and not fitd.
  }
  const isAway = failure?.reason ? failure.reason === "SHUTTING_DOWN" : status >= 502;
  if (isAway) return disconnection();
  if (status === 401 && sentToken === token.value) needsToken.set(true);
  const message = failure?.error ?? `The request failed with the status ${status}.`;
  return new ApiError(status, failure?.reason ?? "", message);
}

/** Takes a failure of the transport for a lost connection, unless the caller aborted. */
export async function overNetwork<T>(step: Promise<T>, signal?: AbortSignal): Promise<T> {
  try {
    return await step;
  } catch (error) {
    throw signal?.aborted ? error : disconnection();
  }
}

/** Returns a successful response, with its body unread. */
export async function send(path: string, options: Options): Promise<Response> {
  const { query, body, signal, token: secret = token.value } = options;
  const request = new Request(withQuery(path, query), {
    method: body ? "POST" : "GET",
    headers: authorization(secret),
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal,
  });
  const response = await overNetwork(fetch(request), signal);
  if (response.ok) return response;
  throw failureOf(response.status, await overNetwork(response.text(), signal), secret);
}

export async function call<T>(path: string, options: Options = {}): Promise<T> {
  const response = await send(path, options);
  return JSON.parse(await overNetwork(response.text(), options.signal)) as T;
}
