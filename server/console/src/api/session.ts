// This tab's standing with the server: its token, and whether the server answers.
import { Store } from "./store";

// One origin may have several servers, behind different prefixes.
const tokenKey = `fitd-token ${location.pathname}`;
const probeMs = 1000;

function storedToken(): string {
  try {
    return sessionStorage.getItem(tokenKey) ?? "";
  } catch {
    return "";
  }
}

export const token = new Store(storedToken());
/** Whether the server has refused the present token, or the lack of one. */
export const needsToken = new Store(false);
export const isDisconnected = new Store(false);
/** Counts the events after which everything on the page is to be loaded again. */
export const generation = new Store(0);

export const refresh = () => generation.set(generation.value + 1);

export function setToken(value: string) {
  try {
    if (value) sessionStorage.setItem(tokenKey, value);
    else sessionStorage.removeItem(tokenKey);
  } catch {
    // Where the browser forbids storage, the token lasts until the page is reloaded.
  }
  token.set(value);
  needsToken.set(false);
  refresh();
}

async function probe() {
  const signal = AbortSignal.timeout(5 * probeMs);
  const response = await fetch("v2/health/ready", { signal, cache: "no-store" }).catch(() => null);
  if (response?.ok) {
    isDisconnected.set(false);
    refresh();
  } else {
    setTimeout(() => void probe(), probeMs);
  }
}

/** Waits in the background for the server to return, and then refreshes the page. */
export function noteDisconnection() {
  if (isDisconnected.value) return;
  isDisconnected.set(true);
  setTimeout(() => void probe(), probeMs);
}
