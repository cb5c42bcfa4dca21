import assert from "node:assert/strict";
import test from "node:test";

import {
  addChurn,
  aliasOf,
  button,
  eventually,
  field,
  link,
  panel,
  rowsOf,
  sees,
  withConsole,
} from "./console.js";

test("comparing, promoting and watching versions", async (t) => {
  const { server, visit } = await withConsole(t);
  const { recent } = await addChurn(server);
  const prod = () => aliasOf(server, "churn", "prod");
  const promote = (version, request) =>
    server.call("POST", `/v1/models/churn:${version}:promote`, { alias: "prod", ...request });
  const confirm = async (page, verb) => {
    await button(page.getByRole("dialog"), verb).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
  };

  await t.test("ticked versions stand side by side", () =>
    visit("#/models/churn/versions", async (page) => {
      await field(page, "Compare version 1").check();
      await field(page, "Compare version 2").check();
      await button(page, "Compare 2").click();
      await sees(page, "their scores are comparable");
      await page.reload();
      await sees(page.getByRole("row", { name: /^spec.learner/ }), "baseline");
      const cells = page.getByRole("row", { name: /^log_loss/ }).getByRole("cell");
      assert.equal(await cells.nth(0).locator("b").count(), 0);
      assert.equal(await cells.nth(1).locator("b").count(), 1);
    }),
  );

  await t.test("nothing changes before the confirmation", () =>
    visit("#/models/churn/versions/1", async (page) => {
      await button(page, "Promote…").click();
      await button(page, "Review").click();
      await sees(page, "churn@prod will be created");
      assert.equal(await prod(), undefined);
      await confirm(page, "Promote");
      await button(page, "Roll back prod…").click();
      await sees(page.getByRole("alert"), "pointed nowhere before");
    }),
  );

  await t.test("a gate refuses or passes, a rollback undoes it, and the history has both", () =>
    visit("#/models/churn/versions/2", async (page) => {
      await button(page, "Promote…").click();
      await field(page, "Gate").selectOption("past:1");
      await button(page, "Review").click();
      await sees(page.getByRole("alert"), "was trained on");
      await field(page, "Gate").selectOption("recent:1");
      await button(page, "Review").click();
      await sees(page, "It passes the gate");
      await confirm(page, "Promote");
      assert.equal((await prod()).version, 2);

      await button(page, "Roll back prod…").click();
      await sees(page, "Version 1 will serve all calls to churn@prod, in place of version 2");
      await confirm(page, "Roll back");
      assert.equal((await prod()).version, 1);

      await link(page, "churn").click();
      await link(page, "History").click();
      await sees(rowsOf(page, "History").nth(0), "Rolled back from version 2 to version 1");
      await sees(rowsOf(page, "History").nth(1), "Passed the gate");
    }),
  );

  await t.test("a confirmation does not act on an alias that has moved", () =>
    visit("#/models/churn/versions/1", async (page) => {
      await promote(2);
      await button(page, "Promote…").click();
      await button(page, "Review").click();
      await sees(page, "in place of version 2");
      await server.call("POST", "/v1/models/churn@prod:unalias", {});
      await button(page, "Promote").click();
      await page.getByRole("alert").waitFor();
      assert.equal(await prod(), undefined);
    }),
  );

  await t.test("a canary starts, reports and ends", () =>
    visit("#/models/churn/versions/2", async (page) => {
      await promote(1);
      await button(page, "Promote…").click();
      await field(page, "Canary").check();
      await field(page, "Percentage of calls").fill("25");
      await button(page, "Review").click();
      await sees(page, "Version 2 will serve 25% of the calls");
      await confirm(page, "Start the canary");
      assert.equal((await prod()).experiment.fraction, 0.25);
      await link(page, "churn").click();
      await sees(rowsOf(page, "Experiment"), "churn:2");
      await button(page, "End the canary…").click();
      await confirm(page, "End the canary");
      assert.deepEqual(await prod(), { alias: "prod", version: 1 });
    }),
  );

  await t.test("ending a canary that has already ended rolls nothing back", () =>
    visit("#/models/churn", async (page) => {
      await promote(2);
      await promote(1, { experiment: { kind: "EXPERIMENT_KIND_CANARY", fraction: 0.5 } });
      await page.reload();
      await button(page, "End the canary…").click();
      await sees(page, "The canary of version 1 will end");
      await server.call("POST", "/v1/models/churn@prod:rollback", {});
      await button(page, "End the canary").click();
      await sees(page, "has changed meanwhile");
      assert.equal((await prod()).version, 2);
    }),
  );

  await t.test("a shadow that wins on live outcomes passes the live gate", () =>
    visit("#/models/churn/versions/2", async (page) => {
      await promote(1);
      await server.call("POST", "/v1/logs/churn:enable", { settings: { key: "customer_id" } });
      await button(page, "Promote…").click();
      await field(page, "Shadow").check();
      await field(page, "Percentage of calls").fill("100");
      await button(page, "Review").click();
      await confirm(page, "Start the shadow");

      const data = recent.split("\n").map((line) => line.split(","));
      const rows = data
        .slice(1)
        .map((cells) => Object.fromEntries(cells.map((cell, i) => [data[0][i], cell])));
      for (let first = 0; first < rows.length; first += 100)
        await server.call("POST", "/v1/models/churn@prod:predict", {
          rows: rows.slice(first, first + 100),
        });
      await server.call("POST", "/v1/logs/churn:outcomes", recent);
      await eventually(async () => {
        const { comparisons } = await server.call("GET", "/v1/models/churn:performance");
        return comparisons[0]?.comparison && !comparisons[0].refusal;
      });

      await link(page, "churn").click();
      await sees(panel(page, "Needs attention"), "can be promoted");
      await sees(panel(page, "churn@prod"), /^\d+ outcomes$/);
      await sees(page, "of the labels differ");
      await sees(page, "Better on real outcomes");
      await sees(rowsOf(page, "Live scores"), "churn:2");
      await page.getByLabel(/^Live \w+ over time/).waitFor();
      await button(page, "Promote version 2…").click();
      await field(page, "Gate").selectOption({ label: "Better on live outcomes" });
      await button(page, "Review").click();
      await sees(page, "It passes the gate");
      await confirm(page, "Promote");
      assert.deepEqual(await prod(), { alias: "prod", version: 2 });
    }),
  );

  await t.test("a model with drift comes first, and shows its bins", async () => {
    await server.train("zebra", "past", { targets: ["churned"], features: ["monthly_fee"] });
    await server.call("POST", "/v1/models/zebra:predict", {
      rows: Array(500).fill({ monthly_fee: 999 }),
    });
    await eventually(
      async () => (await server.call("GET", "/v1/overview?model=zebra")).models[0].warnings.length,
    );
    await server.train("aardvark", "past", { targets: ["churned"], learner: "baseline" });
    await visit("", async (page) => {
      await sees(rowsOf(page, "Models").filter({ hasText: "zebra" }), "500");
      await sees(rowsOf(page, "Models").filter({ hasText: "prod" }), "prod → 2");
      const names = await rowsOf(page, "Models").getByRole("link").allTextContents();
      assert.ok(names.indexOf("zebra") < names.indexOf("aardvark"));
      await panel(page, "Needs attention")
        .getByRole("link", { name: /zebra:1 has drift/ })
        .click();
      await sees(page, "In 500 rows, 1 of 1 input drifted");
      await button(page, "monthly_fee").click();
      await field(page, "The distribution of monthly_fee").waitFor();
    });
  });

  await t.test("what does not exist says so", () =>
    visit("", async (page) => {
      for (const path of [
        "models/none",
        "models/churn/versions/9",
        "datasets/none",
        "jobs/0123456789abcdef",
        "a/%zz",
      ]) {
        await page.goto(`${server.url}/#/${path}`);
        await page.reload();
        await sees(page, "Not found");
      }
    }),
  );
});
