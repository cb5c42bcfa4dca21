import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";

import { button, eventually, field, link, panel, rowsOf, sees, withConsole } from "./console.js";
import { example } from "./support.js";

const answerOf = (page) => page.locator(".answer dd").first().textContent();

async function runCopiedCurl(page) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page, "Copy").click();
  await sees(page, "Copied");
  const command = await page.evaluate(() => navigator.clipboard.readText());
  return JSON.parse(execFileSync("sh", ["-c", command], { timeout: 20_000 }));
}

test("trying a row", async (t) => {
  const { server, visit } = await withConsole(t);
  await server.call("PUT", "/v1/datasets/houses", example("houses.csv"));
  await server.train("price", "houses", { targets: ["price"], learner: "ridge" });

  await t.test("the prediction, its interval and its explanation follow the typing", () =>
    visit("#/models/price/versions/1/try", async (page) => {
      const result = panel(page, "Prediction");
      await sees(result, /90% prediction interval: [\d,]+ to [\d,]+/);
      const before = await answerOf(page);
      await field(page, "area").fill("400");
      await eventually(async () => (await answerOf(page)) !== before);
      assert.equal(await result.locator(".bars dt").first().textContent(), "area");
      assert.equal((await server.call("GET", "/v1/models/price:drift")).rows, "0");

      const [row] = (await runCopiedCurl(page)).rows;
      assert.equal(await answerOf(page), Math.round(row.prediction).toLocaleString("en-US"));
      assert.ok(row.lower < row.prediction && row.contribution_area > 0);

      await field(page, "area").fill("large");
      await sees(result.getByRole("alert"), "large");
      await button(page, "Reset").click();
      await eventually(async () => (await answerOf(page)) === before);
    }),
  );

  await t.test("a model without intervals still predicts, and says why it has none", async () => {
    const request = {
      data: { dataset: "houses" },
      spec: { targets: ["price"] },
      holdout_fraction: 0,
      wait: "60s",
    };
    await server.call("POST", "/v1/models/whole:train", request);
    await visit("#/models/whole/versions/1/try", async (page) => {
      await sees(page, "No interval:");
      assert.ok((await runCopiedCurl(page)).rows[0].prediction > 0);
    });
  });

  await t.test("other kinds of model have a form too", async () => {
    await server.call("PUT", "/v1/datasets/strokes", example("strokes.jsonl"));
    await server.call("PUT", "/v1/datasets/messages", example("messages.csv"));
    const targetOf = async (name) =>
      (await server.call("GET", `/v1/datasets/${name}`)).columns.find(
        ({ type }) => type === "COLUMN_TYPE_CATEGORY",
      ).name;
    await server.train("arrays", "strokes", {
      targets: [await targetOf("strokes")],
      learner: "rnn",
      params: { max_iter: 1 },
    });
    await server.train("texts", "messages", {
      targets: [await targetOf("messages")],
      learner: "naive_bayes",
    });
    await server.train("clusters", "houses", { learner: "kmeans" });
    await server.train("both", "houses", { targets: ["price", "area"], learner: "ridge" });
    await visit("", async (page) => {
      for (const name of ["arrays", "texts", "clusters", "both"]) {
        await page.goto(`${server.url}/#/models/${name}/versions/1/try`);
        await sees(page, `By ${name}:1`);
      }
      await sees(page, "Explanation of area");
    });
  });

  await t.test("names and values stay text, on the page and in the copied call", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const shell = `it's $(echo no) \\ "q" \`echo no\``;
    const rows = Array.from({ length: 90 }, (_, i) =>
      Object.fromEntries([
        [markup, [shell, "</script>"][i % 2]],
        ["__proto__", i % 7],
        ["constructor", i % 5],
        ["a/b?c#d%", [markup, shell][i % 2]],
      ]),
    );
    await server.call(
      "PUT",
      `/v1/datasets/odd?file_name=${encodeURIComponent(markup)}`,
      JSON.stringify(rows),
    );
    await visit("#/datasets/odd", async (page) => {
      const isText = async () => assert.equal(await page.locator("img").count(), 0);
      await sees(rowsOf(page, "Columns"), markup);
      await field(page, "Type of __proto__").selectOption("category");
      await field(page, "Target").selectOption("a/b?c#d%");
      await isText();
      await button(page, "Train").click();
      await link(page, "Read the report").click();
      await sees(page, "Confusion matrix");
      await isText();
      await link(page, "Try a row").click();
      await field(page, markup).selectOption(shell);
      await eventually(async () => (await answerOf(page)) === markup);
      await isText();
      const { rows, inputs } = await runCopiedCurl(page);
      assert.equal(rows[0].prediction, markup);
      assert.deepEqual(inputs, []);

      await field(page, "Python").check();
      const parse =
        "import ast, sys; print([n.value for n in ast.walk(ast.parse(sys.stdin.read())) if isinstance(n, ast.Constant)].count(sys.argv[1]))";
      const input = await page.locator(".snippet").textContent();
      assert.equal(execFileSync("python3", ["-c", parse, shell], { input }).toString(), "1\n");
      await field(page, "C++").check();
      await sees(page, String.raw`it's $(echo no) \\ \"q\"`);

      const requested = page.waitForRequest(/v1\/datasets\/x/);
      await page.goto(`${server.url}/#/datasets/${encodeURIComponent("x/../../backup?a#b")}`);
      assert.match((await requested).url(), /v1\/datasets\/x%2F\.\.%2F\.\.%2Fbackup%3Fa%23b$/);
    });
  });
});
