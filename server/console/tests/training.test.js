import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { button, chooseFile, field, link, rowsOf, sees, withConsole } from "./console.js";
import { example } from "./support.js";

test("from a file to a model", async (t) => {
  const { server, visit } = await withConsole(t);

  await t.test("an empty server says what to do", () =>
    visit("", async (page) => {
      await sees(page, "No models yet");
      await link(page, "Jobs").click();
      await sees(page, "No jobs");
      await link(page, "Datasets").click();
      await sees(page, "No datasets yet");
    }),
  );

  await t.test("a dropped file is profiled, corrected and trained on", () =>
    visit("", async (page) => {
      await sees(page, "Drop a file here");
      const dataTransfer = await page.evaluateHandle((content) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([content], "Palmer birds.csv"));
        return transfer;
      }, example("penguins.csv"));
      await page.dispatchEvent("main", "drop", { dataTransfer });
      await button(page, "Upload").click();
      await page.waitForURL(/#\/datasets\/Palmer-birds$/);
      await sees(rowsOf(page, "Columns").filter({ hasText: "island" }), /Biscoe \d/);
      await rowsOf(page, "Columns").filter({ hasText: "year" }).getByRole("img").waitFor();

      assert.equal(await field(page, "Type of year").inputValue(), "number");
      await field(page, "Type of year").selectOption("category");
      await field(page, "Use sex").uncheck();
      await field(page, "Target").selectOption("species");
      await field(page, "Model name").fill("birds");
      await page.getByText("Hyperparameters").click();
      await field(page, "max_depth").fill("2");
      await button(page, "Train").click();
      await link(page, "Read the report").click();
      await sees(page, "Confusion matrix");

      const { inputs, params } = await server.call("GET", "/v1/models/birds:1");
      const types = new Map(inputs.map(({ profile }) => [profile.name, profile.type]));
      assert.equal(types.get("year"), "COLUMN_TYPE_CATEGORY");
      assert.ok(!types.has("sex"));
      assert.equal(params.max_depth, 2);
    }),
  );

  await t.test("a refusal stands beside the option that settles it", () =>
    visit("#/datasets", async (page) => {
      await chooseFile(page, "shops.csv", Buffer.from("shop,sales\ncafé,1\nbar,2\n", "latin1"));
      await button(page, "Upload").click();
      await sees(page.locator(".field", { has: field(page, "Encoding") }), "is not UTF-8 text");
      await page.keyboard.type("windows-1252");
      await button(page, "Upload").click();
      await sees(rowsOf(page, "Columns"), "café");
    }),
  );

  await t.test("a large file that is refused early still gets the server's message", () =>
    visit("#/datasets", async (page) => {
      const path = join(server.folder, "large.csv");
      writeFileSync(path, `shop,sales\ncafé,1\n${"bar,2\n".repeat(10_000_000)}`, "latin1");
      await page.locator("input[type=file]").setInputFiles(path);
      await button(page, "Upload").click();
      await sees(page, "is not UTF-8 text");
    }),
  );

  await t.test("an existing dataset is never replaced", () =>
    visit("#/datasets", async (page) => {
      await server.call("PUT", "/v1/datasets/taken", "a,b\nx,1\n");
      await chooseFile(page, "taken.csv", "a,b\nx,1\ny,2\n");
      await button(page, "Upload").click();
      await sees(page, "exists with other contents");
      assert.equal((await server.call("GET", "/v1/datasets/taken")).rows, 1);
      await button(page, "Add as a new version").click();
      await sees(page, "version 2");
      assert.equal((await server.call("GET", "/v1/datasets/taken:1")).rows, 1);
    }),
  );

  await t.test("ambiguous dates ask for their order", () =>
    visit("#/datasets", async (page) => {
      const rows = Array.from(
        { length: 60 },
        (_, i) => `0${1 + (i % 9)}/0${1 + (i % 7)}/2025,${i % 7}`,
      );
      await chooseFile(page, "days.csv", ["day,sales", ...rows].join("\n"));
      await button(page, "Upload").click();
      await field(page, "Date order of day").selectOption("dmy");
      await field(page, "Target").selectOption("sales");
      await button(page, "Train").click();
      await link(page, "Try a row").click();
      await sees(page, "By days:1");
    }),
  );

  await server.call("PUT", "/v1/datasets/customers", example("customers.csv"));

  await t.test("AutoML shows its leaderboard while it runs, and can be cancelled", () =>
    visit("#/datasets/customers", async (page) => {
      await field(page, "Target").selectOption("churned");
      await field(page, "AutoML").check();
      await field(page, "Time limit in seconds").fill("300");
      await button(page, "Train").click();
      await page.getByRole("heading", { name: "Leaderboard" }).waitFor();
      await page.getByRole("progressbar").waitFor();
      await button(page, "Cancel…").click();
      await button(page, "Cancel the job").click();
      await sees(page, "The job was cancelled");
      await link(page, "Back to the dataset").click();
      assert.equal(await field(page, "Time limit in seconds").inputValue(), "300");
    }),
  );

  await t.test("a cross-validation shows its result, and the list has every job", () =>
    visit("#/datasets/customers", async (page) => {
      await field(page, "Target").selectOption("churned");
      await field(page, "Learner").selectOption("logistic_regression");
      await button(page, "Cross-validate").click();
      await sees(page, "Confusion matrix");
      await link(page.getByRole("banner"), "Jobs").click();
      await sees(rowsOf(page, "Jobs").nth(0), "Cross-validation");
      await sees(rowsOf(page, "Jobs").nth(1), "Cancelled");
    }),
  );

  await t.test("a training that fails says why", () =>
    visit("#/datasets/customers", async (page) => {
      await field(page, "Target").selectOption("plan");
      await field(page, "Learner").selectOption("ridge");
      await button(page, "Train").click();
      await sees(page.getByRole("alert"), /plan|ridge/);
    }),
  );
});
