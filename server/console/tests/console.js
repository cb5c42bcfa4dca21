// What the console's tests do again and again.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { example, launchBrowser, startServer, withPage } from "./support.js";

/**
 * A server and a browser for the tests of one file. `visit` opens a fragment such as "#/jobs".
 */
export async function withConsole(t, serverOptions) {
  const server = await startServer(serverOptions);
  t.after(() => server.stop());
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const visit = (fragment, use, options) =>
    withPage(browser, `${server.url}/${fragment}`, use, options);
  return { server, browser, visit };
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const field = (scope, name) => scope.getByLabel(name, { exact: true });
export const panel = (scope, name) => scope.getByRole("region", { name, exact: true });
export const rowsOf = (scope, name) => scope.getByRole("table", { name }).locator("tbody tr");

/** Waits until the text is visible. */
export const sees = (scope, text) => scope.getByText(text).first().waitFor();

export async function eventually(condition) {
  for (const deadline = Date.now() + 30_000; !(await condition()); await sleep(100))
    assert.ok(Date.now() < deadline, `never true: ${condition}`);
}

export const chooseFile = (page, name, content) =>
  page
    .locator("input[type=file]")
    .setInputFiles({ name, mimeType: "text/csv", buffer: Buffer.from(content) });

/** The datasets `past` and `recent`; and `churn`, whose version 1 is a baseline and 2 is better. */
export async function addChurn(server) {
  const [header, ...rows] = example("customers.csv").trim().split("\n");
  const half = (parity) => [header, ...rows.filter((_, i) => i % 2 === parity)].join("\n");
  await server.call("PUT", "/v1/datasets/past", half(0));
  await server.call("PUT", "/v1/datasets/recent", half(1));
  for (const learner of ["baseline", "logistic_regression"])
    await server.train("churn", "past", { targets: ["churned"], learner });
  return { recent: half(1) };
}

export async function aliasOf(server, model, name) {
  const { models } = await server.call("GET", `/v1/overview?model=${model}`);
  return models[0].aliases.find(({ alias }) => alias === name);
}
