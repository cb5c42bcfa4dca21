import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import test from "node:test";
import { gunzipSync } from "node:zlib";

import { addChurn, aliasOf, button, field, link, panel, sees, withConsole } from "./console.js";
import { overflowOf, withPage } from "./support.js";

const notice = "The server is not responding";

/** Presses Tab until the element has the focus. */
async function tabTo(page, element) {
  await element.waitFor();
  for (let presses = 0; presses < 60; ++presses) {
    if (await element.evaluate((node) => node === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab never reaches ${element}`);
}

test("in any circumstances", async (t) => {
  const { server, browser, visit } = await withConsole(t);
  await addChurn(server);

  await t.test("the page is small, has a strict policy, and is sent once", async () => {
    const [response] = await once(
      request(server.url, { headers: { "Accept-Encoding": "gzip" } }).end(),
      "response",
    );
    const compressed = Buffer.concat(await response.toArray());
    assert.ok(compressed.length < 300_000, `${compressed.length} bytes`);
    assert.match(gunzipSync(compressed).toString(), /^<!DOCTYPE html>/);
    const policy = response.headers["content-security-policy"];
    assert.match(policy, /default-src 'none'.*frame-ancestors 'none'/);
    assert.doesNotMatch(policy, /unsafe/);
    const headers = { "If-None-Match": response.headers.etag, "Accept-Encoding": "gzip" };
    assert.equal((await fetch(server.url, { headers })).status, 304);
    assert.ok(server.log.some((line) => line.includes(`the console is at ${server.url}/`)));
  });

  await t.test("it works behind a path prefix", async (t) => {
    const proxy = createServer((incoming, outgoing) => {
      if (!incoming.url.startsWith("/ml/")) return void outgoing.writeHead(404).end();
      const { method, headers } = incoming;
      const forwarded = request(server.url + incoming.url.slice("/ml".length), { method, headers });
      forwarded.on("response", (response) =>
        response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
      );
      incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.after(() => proxy.close());
    const base = `http://127.0.0.1:${proxy.address().port}/ml/`;
    await withPage(browser, `${base}#/models/churn/versions/2/try`, async (page) => {
      await sees(page, "By churn:2");
      await sees(page, `${base}v1/models/churn:2:predict`);
    });
  });

  await t.test("a lost connection shows, recovers, and loses nothing typed", () =>
    visit("#/models/churn/versions/2/try", async (page) => {
      await sees(page, "By churn:2");
      const before = await page.locator(".bars").first().textContent();
      await server.halt();
      await field(page, "support_calls").fill("9");
      await sees(page, notice);
      await server.start();
      await page.getByText(notice).waitFor({ state: "detached" });
      await page.locator(".bars").first().filter({ hasNotText: before }).waitFor();
      assert.equal(await field(page, "support_calls").inputValue(), "9");
    }),
  );

  await t.test("a Train whose response was lost trains once", () =>
    visit("#/datasets/past", async (page) => {
      await field(page, "Target").selectOption("churned");
      await field(page, "Model name").fill("once");
      await page.route(/:train$/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
      await button(page, "Train").click();
      await sees(page, "was lost before it responded");
      await button(page, "Train").click();
      await sees(page, "Stored as once:1");
      const { jobs } = await server.call("GET", "/v1/jobs");
      assert.equal(jobs.filter(({ model }) => model === "once").length, 1);
    }),
  );

  await t.test("a job's page resumes after a restart", async () => {
    const spec = { targets: ["churned"], learner: "auto", search: { time_limit: "300s" } };
    const { id } = await server.call("POST", "/v1/models/long:train", {
      data: { dataset: "past" },
      spec,
    });
    await visit(`#/jobs/${id}`, async (page) => {
      await page.getByRole("progressbar").waitFor();
      await server.halt();
      await sees(page, notice);
      await server.start();
      await server.call("POST", `/v1/jobs/${id}:cancel`, {});
      await sees(page, "The job was cancelled");
    });
  });

  await t.test("the keyboard alone promotes a version", () =>
    visit("", async (page) => {
      const press = async (element) => {
        await tabTo(page, element);
        await page.keyboard.press("Enter");
      };
      const hasFocus = (element) => element.and(page.locator(":focus")).waitFor();
      await link(page, "churn").waitFor();
      await page.keyboard.press("Tab");
      await hasFocus(button(page, "Skip to the content"));
      await page.keyboard.press("Enter");
      await hasFocus(page.getByRole("main"));
      await press(link(page, "churn"));
      const opener = button(page, "Promote version 2…");
      await press(opener);
      await hasFocus(field(page, "Alias"));
      await page.keyboard.press("Escape");
      await page.getByRole("dialog").waitFor({ state: "detached" });
      await hasFocus(opener);
      await page.keyboard.press("Enter");
      await press(button(page, "Review"));
      await press(button(page, "Promote"));
      await sees(panel(page, "churn@prod"), "churn:2");
      assert.equal((await aliasOf(server, "churn", "prod")).version, 2);
      assert.equal(await page.title(), "churn · fitd");
    }),
  );

  await t.test("every view fits a narrow, dark window, and labels its controls", async () => {
    const name = "a".repeat(100);
    const { provenance } = await server.train(name, "past", { targets: ["churned"] });
    await server.call("POST", `/v1/models/${name}:promote`, { alias: "b".repeat(100) });
    const model = `models/${name}`;
    const paths = [
      "",
      model,
      `${model}/versions`,
      `${model}/history`,
      `${model}/versions/1`,
      `${model}/versions/1/try`,
      `compare?model=churn:1&model=${name}`,
      "datasets",
      "datasets/past",
      "jobs",
      `jobs/${provenance.job_id}`,
    ];
    const narrow = { viewport: { width: 380, height: 700 }, colorScheme: "dark" };
    await visit(
      "#/none",
      async (page) => {
        for (const path of paths) {
          await page.goto(`${server.url}/#/${path}`);
          await page.evaluate(() => new Promise(requestAnimationFrame));
          await page.locator("main:has(.panel, .card):not(:has(.skeleton))").waitFor();
          assert.equal(await overflowOf(page), 0, path);
          const unlabelled = await page
            .locator("input:not([aria-hidden]), select, textarea")
            .evaluateAll((all) => all.filter((one) => !one.labels.length && !one.ariaLabel).length);
          assert.equal(unlabelled, 0, path);
        }
        const scheme = await page.evaluate(() => getComputedStyle(document.body).colorScheme);
        assert.equal(scheme, "dark");
      },
      narrow,
    );
  });
});
