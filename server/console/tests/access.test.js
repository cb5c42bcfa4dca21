import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";

import { addChurn, button, chooseFile, field, link, rowsOf, sees, withConsole } from "./console.js";

const secretOf = (role) => `${role}-0123456789abcdef`;

async function signIn(page, secret) {
  await field(page, "Token").fill(secret);
  await page.keyboard.press("Enter");
}

test("tokens and roles", async (t) => {
  const tokens = ["admin", "train", "predict"].map(
    (role) => `the-${role} ${role} ${secretOf(role)}`,
  );
  const { server, visit } = await withConsole(t, {
    tokens: [...tokens, `team train ${secretOf("team")} team-`],
  });
  await addChurn(server);
  await server.call("POST", "/v1/models/churn:2:promote", { alias: "prod" });

  await t.test("it asks for a token, keeps it for the tab, and shows it nowhere", () =>
    visit("#/models/churn/versions/2/try", async (page) => {
      const urls = [];
      page.on("request", (request) => urls.push(request.url()));
      await signIn(page, secretOf("nobody"));
      await sees(page, "does not know this token");
      await signIn(page, secretOf("admin"));
      await button(page, "Promote…").waitFor();
      await page.reload();
      await sees(page, "By churn:2");
      const env = { ...process.env, FITD_TOKEN: secretOf("predict") };
      const command = await page.locator(".snippet").textContent();
      assert.equal(JSON.parse(execFileSync("sh", ["-c", command], { env })).model, "churn:2");
      assert.ok(![await page.content(), page.url(), ...urls].join().includes(secretOf("admin")));
      assert.equal(await page.evaluate(() => localStorage.length + document.cookie.length), 0);

      await Promise.all([page.waitForEvent("load"), button(page, "Sign out").click()]);
      await field(page, "Token").waitFor();
      assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    }),
  );

  await t.test("a trainer trains, and is offered no change of an alias", () =>
    visit("#/datasets/past", async (page) => {
      await signIn(page, secretOf("train"));
      await field(page, "Target").selectOption("churned");
      await button(page, "Train").click();
      await link(page, "Read the report").click();
      await sees(page, "Confusion matrix");
      assert.equal(await page.getByRole("button", { name: /Promote|Roll back/ }).count(), 0);
      await page.goto(`${server.url}/#/models/churn`);
      await sees(page, "churn@prod");
      assert.equal(await page.getByRole("button", { name: /Promote|Roll back/ }).count(), 0);
    }),
  );

  await t.test("a token with a prefix sees its own, and names its uploads so", () =>
    visit("", async (page) => {
      await signIn(page, secretOf("team"));
      await sees(page, "No models yet");
      await chooseFile(page, "sales.csv", "a,b\nx,1\n");
      await button(page, "Upload").click();
      await rowsOf(page, "Columns").first().waitFor();
      assert.match(page.url(), /team-sales$/);
    }),
  );

  await t.test("a predictor names a model and tries a row", () =>
    visit("", async (page) => {
      await signIn(page, secretOf("predict"));
      await field(page, "Model").fill("churn@prod");
      await button(page, "Open").click();
      await field(page, "support_calls").fill("3");
      await sees(page, "Probabilities");
      assert.deepEqual(await field(page, "Main").getByRole("link").allTextContents(), ["Predict"]);
      await page.goto(`${server.url}/#/datasets`);
      await sees(page, "Not allowed");
    }),
  );

  await t.test("a token that is withdrawn loses nothing typed", () =>
    visit("#/datasets/past", async (page) => {
      await signIn(page, secretOf("train"));
      await field(page, "Target").selectOption("churned");
      await field(page, "Model name").fill("kept");
      await server.setTokens([tokens[0]]);
      await button(page, "Train").click();
      await sees(page, "no longer accepts your token");
      await signIn(page, secretOf("admin"));
      await sees(page, "the-admin");
      await button(page, "Train").click();
      await sees(page, "Stored as kept:1");
    }),
  );
});
