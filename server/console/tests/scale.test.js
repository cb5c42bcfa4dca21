import assert from "node:assert/strict";
import test from "node:test";

import { button, field, link, rowsOf, sees, withConsole } from "./console.js";

test("a large registry", async (t) => {
  const { server, visit } = await withConsole(t);
  const rows = Array.from({ length: 50 }, (_, i) => `${i % 10},${2 * (i % 10) + (i % 3)}`);
  await server.call("PUT", "/v1/datasets/line", ["x,y", ...rows].join("\n"));
  await server.train("deep", "line", { targets: ["y"], learner: "linear_regression" });
  await server.train("deep", "line", { targets: ["y"], learner: "baseline" });
  const file = await server.call("GET", "/v1/models/deep:2:export");
  const names = [
    ...Array(2998).fill("deep"),
    ...Array.from({ length: 1000 }, (_, i) => `wide-${i}`),
  ];
  const importRest = async () => {
    while (names.length > 0) await server.call("POST", `/v1/models/${names.pop()}:import`, file);
  };
  await Promise.all(Array.from({ length: 4 }, importRest));

  await t.test("more than a page of models can be paged, sorted and filtered", () =>
    visit("", async (page) => {
      await sees(page, "1–50 of 1,001");
      assert.equal(await rowsOf(page, "Models").count(), 50);
      await button(page, "Next").click();
      await sees(page, "51–100 of 1,001");
      await button(page, "Versions").click();
      await sees(rowsOf(page, "Models").first(), "3,000");
      await field(page, "Filter models").fill("wide-999");
      await link(page, "wide-999").waitFor();
      assert.equal(await rowsOf(page, "Models").count(), 1);
    }),
  );

  await t.test("3,000 versions sort by score, and picks outlast the sorting", () =>
    visit("#/models/deep/versions", async (page) => {
      await sees(page, "1–50 of 3,000");
      await field(page, "Compare version 3000").check();
      await button(page, "rmse").click();
      await link(rowsOf(page, "Versions").first(), "deep:1").waitFor();
      await field(page, "Compare version 1").check();
      await button(page, "Compare 2").click();
      await sees(page, "Settings that differ");
    }),
  );
});
