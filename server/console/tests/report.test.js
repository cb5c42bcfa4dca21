// The files that `fitctl --report` saves, from a real server, in a real browser.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

import {
  examplePath,
  launchBrowser,
  overflowOf,
  programs,
  startServer,
  withPage,
} from "./support.js";

let server;
let browser;
let files = 0;

const scratch = (extension) => join(server.folder, `${++files}.${extension}`);

/** Runs a fitctl command on `data`, and returns its report's path and what --json printed. */
async function report(command, data, flags) {
  const path = scratch("html");
  const words = [...command.split(" "), data, ...flags.split(" "), "--report", path, "--json"];
  const { stdout } = await promisify(execFile)(join(programs, "fitctl"), words, {
    env: { FITD_SERVER: server.address },
    maxBuffer: 1 << 26,
  });
  return { path, json: JSON.parse(stdout) };
}

function csv(header, rows, cellsOf) {
  const path = scratch("csv");
  writeFileSync(path, [header, ...Array.from({ length: rows }, (_, i) => cellsOf(i))].join("\n"));
  return path;
}

const overlappingTicks = (page) =>
  page.$$eval('[aria-label="x-axis tick label"]', (axes) =>
    axes.flatMap((axis) =>
      [...axis.children]
        .filter(
          (tick) =>
            tick.getBoundingClientRect().right > tick.nextSibling?.getBoundingClientRect().left,
        )
        .map((tick) => tick.textContent),
    ),
  );

/** Runs `use`, after the checks that every report must pass on a phone and on a desktop. */
const open = (path, use) =>
  withPage(browser, pathToFileURL(path).href, async (page) => {
    page.on("request", (request) => assert.fail(`a request for ${request.url()}`));
    for (const width of [380, 1120]) {
      await page.setViewportSize({ width, height: 900 });
      await page.waitForFunction(() =>
        [...document.querySelectorAll(".chart")].every(
          (chart) => Number(chart.firstChild?.getAttribute("width")) === chart.clientWidth,
        ),
      );
      assert.equal(await overflowOf(page), 0);
      assert.deepEqual(await overlappingTicks(page), []);
    }
    assert.doesNotMatch(await page.innerText("main"), /\[object|\bundefined(?!:)/);
    await use(page);
  });

const card = (page, title) =>
  page.locator(".card", { has: page.getByRole("heading", { name: title, exact: true }) });

async function assertCards(page, titles) {
  const shown = await page.locator(".card h3").allTextContents();
  for (const title of titles) assert.ok(shown.includes(title), `${title} is not in ${shown}`);
}

async function assertScores(page, metrics) {
  const rows = await card(page, "All metrics").locator("tbody tr").allInnerTexts();
  assert.equal(rows.length, Object.keys(metrics).length);
  for (const [name, text] of rows.map((row) => row.split("\t"))) {
    const error = Math.abs(Number(text.replaceAll(",", "")) - metrics[name]);
    assert.ok(error <= 5.1e-4 * Math.abs(metrics[name]), `${name}: ${text}, not ${metrics[name]}`);
  }
  const tile = page.locator(".tile").first();
  assert.equal(
    `${await tile.locator("h3").innerText()}\t${await tile.locator("b").innerText()}`,
    rows[0].split("\t", 2).join("\t"),
  );
}

async function tipOf(chart) {
  await chart.locator('[aria-label="dot"] circle').first().hover({ force: true });
  return chart.locator('[aria-label="tip"] text').textContent();
}

describe("a report", () => {
  before(async () => ([server, browser] = await Promise.all([startServer(), launchBrowser()])));
  after(() => Promise.all([browser?.close(), server?.stop()]));

  test("of two classes has curves, a threshold and the diagnosis", async () => {
    const { path, json } = await report(
      "train",
      examplePath("customers.csv"),
      "--model churn --target churned --cost-fn 3 --param n_estimators=20 --param early_stopping_rounds=5 --learning-curve --validation-curve num_leaves=2,8 --bias-variance --permutation-importance",
    );
    await open(path, async (page) => {
      assert.equal(await page.title(), "Training report: churn:1");
      await assertScores(page, json.holdout.metrics);
      await assertCards(page, [
        "ROC curve",
        "Precision and recall",
        "Calibration",
        "Choosing a threshold",
        "Training curve",
        "Learning curve",
        "Validation curve",
        "Bias and variance",
        "Importance",
        "Permutation importance",
        "This version",
      ]);
      assert.deepEqual(
        (await page.locator(".matrix tbody td").allTextContents()).map(Number),
        json.holdout.confusion.rows.flatMap((row) => row.counts),
      );
      assert.match(await tipOf(card(page, "ROC curve")), /recall: 0\.\d/);
      assert.ok((await page.innerText(".banner")).includes(json.diagnosis.summary));
    });
  });

  test("keeps markup and very long names as text", async () => {
    const labels = ["</script><u>a", "<!--<script>", `\u202e${"long".repeat(60)}`];
    const data = csv(`<img/src=x>${"wide".repeat(50)},<s>y`, 90, (i) => [
      i + (i % 7),
      labels[Math.floor(i / 30)],
    ]);
    const { path, json } = await report(
      "train",
      data,
      "--model odd --target <s>y --learner decision_tree",
    );
    await open(path, async (page) => {
      await assertScores(page, json.holdout.metrics);
      await assertCards(page, ["Confusion matrix", "Rules"]);
      assert.equal(await page.locator("main :is(u, s, img, script)").count(), 0);
      const legend = await card(page, "ROC curve").locator(".legend").innerText();
      for (const text of [labels[0], labels[1], "\\u202elong"]) assert.ok(legend.includes(text));
    });
  });

  test("of 40 classes lists the commonest mistakes", async () => {
    const data = csv("x,y", 800, (i) => [(i % 40) + 2 * Math.sin(i), `class ${i % 40}`]);
    const { path } = await report("train", data, "--model many --target y --learner knn");
    await open(path, async (page) => {
      const mistakes = card(page, "Most common misclassifications");
      assert.equal(await mistakes.locator("tbody tr").count(), 20);
      await mistakes.getByRole("button", { name: "Show more" }).click();
      await mistakes.locator("tbody tr").nth(20).waitFor();
    });
  });

  test("of a skewed target has log axes and grouped digits, and so has its search", async () => {
    const data = csv("x,y", 300, (i) => [i, Math.round(Math.exp(7 + i / 40 + Math.sin(i) / 3))]);
    const { path, json } = await report(
      "train",
      data,
      "--model skewed --target y --learner ridge --target-transform log --space alpha=0.01,1,100",
    );
    await open(path, async (page) => {
      await assertScores(page, json.holdout.metrics);
      const plot = card(page, "Actual against predicted");
      assert.match(await plot.textContent(), /actual y \(log scale\)/);
      const heights = await Promise.all(
        ["10,000", "100,000", "1,000,000"].map(
          async (tick) =>
            (
              await plot
                .locator('[aria-label="y-axis tick label"]')
                .getByText(tick, { exact: true })
                .boundingBox()
            ).y,
        ),
      );
      assert.ok(Math.abs(heights[0] - 2 * heights[1] + heights[2]) < 1);
      assert.match(await tipOf(plot), /actual: \d+,\d{3}/);
      assert.match(await card(page, "By alpha").textContent(), /alpha \(log scale\)/);
      assert.equal(await card(page, "Trials").locator("tbody tr").count(), 3);
      assert.match(await card(page, "Trials").textContent(), /Chose alpha=/);
    });
  });

  test("of AutoML has a leaderboard, and of an evaluation its segments", async () => {
    const houses = examplePath("houses.csv");
    const trained = await report(
      "train",
      houses,
      "--model price --target price --learner auto --trials 3",
    );
    await open(trained.path, async (page) => {
      await assertCards(page, ["Score against training time", "Score against prediction latency"]);
      assert.equal(
        await card(page, "Leaderboard").locator("tbody tr").count(),
        trained.json.trials.length,
      );
      assert.doesNotMatch(await card(page, "Actual against predicted").textContent(), /log scale/);
    });
    const { path, json } = await report(
      "evaluate price",
      houses,
      "--by condition --partial-dependence area --partial-dependence condition --shap-summary",
    );
    await open(path, async (page) => {
      assert.match(await page.innerText(".masthead"), /Scored on 300 rows of houses\.csv/);
      await assertScores(page, json.metrics);
      await assertCards(page, [
        "SHAP summary",
        'Partial dependence of "price" on area',
        'Partial dependence of "price" on condition',
      ]);
      assert.equal(
        await card(page, "Scores by condition").locator("tbody tr").count(),
        json.segments.length,
      );
    });
  });

  test("of a cross-validation has its folds, and its scores over time", async () => {
    const { path, json } = await report(
      "cross-validate",
      examplePath("customers.csv"),
      "--target churned --learner logistic_regression --folds 3 --time-column joined",
    );
    await open(path, async (page) => {
      assert.match(await page.innerText(".masthead"), /over 3 folds, in the order of joined/);
      await assertScores(page, json.metrics);
      await assertCards(page, [
        "accuracy by fold",
        "Scores per fold",
        "Pooled out-of-fold scores",
        "Actual against predicted over time",
      ]);
    });
  });

  test("of an unsupervised model shows the rows", async () => {
    for (const [learner, title] of [
      ["kmeans", "The rows in two dimensions"],
      ["pca", "Scree plot"],
    ]) {
      const { path, json } = await report(
        "train",
        examplePath("penguins.csv"),
        `--model ${learner} --learner ${learner}`,
      );
      await open(path, async (page) => {
        await assertScores(page, json.holdout.metrics);
        await assertCards(page, [title]);
      });
    }
  });

  test("is drawn in a sandboxed frame, as in a notebook", async () => {
    const { path } = await report(
      "train",
      examplePath("houses.csv"),
      "--model framed --target price --learner ridge",
    );
    const escaped = readFileSync(path, "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
    writeFileSync(
      path,
      `<meta charset="utf-8"><iframe sandbox="allow-scripts" srcdoc="${escaped}"></iframe>`,
    );
    await withPage(browser, pathToFileURL(path).href, (page) =>
      page.frameLocator("iframe").locator(".chart svg").first().waitFor(),
    );
  });

  test("is drawn whatever its numbers are", async () => {
    const { path } = await report(
      "train",
      examplePath("houses.csv"),
      "--model any --target price --learner ridge --space alpha=0.1,10 --permutation-importance",
    );
    const [start, json, end] = readFileSync(path, "utf8").split(
      /(?<=id="result">)(.*?)(?=<\/script>)/,
    );
    let sign = 1;
    for (const change of [
      () => 0,
      () => 7.5,
      () => (sign *= -1) * 1.7e308,
      (x) => x * 1e-320,
      () => "NaN",
      () => "Infinity",
    ]) {
      const changed = JSON.stringify(JSON.parse(json), (key, value) =>
        typeof value === "number" && (!Number.isInteger(value) || /^\d+$/.test(key))
          ? change(value)
          : value,
      );
      writeFileSync(path, start + changed + end);
      await open(path, (page) => assertCards(page, ["All metrics", "This version"]));
    }
  });
});
