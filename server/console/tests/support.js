// What the browser tests share: a real fitd from $FITD_BIN, and a strict page in Chromium.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
export const programs = resolve(process.env.FITD_BIN ?? join(root, "build/bin"));
export const examplePath = (name) => join(root, "examples", name);
export const example = (name) => readFileSync(examplePath(name), "utf8");

/**
 * Starts fitd on free loopback ports, with its data in the scratch `folder`. `tokens` are the lines
 * of a tokens file, of which `call` uses the first. `address` is for FITD_SERVER.
 */
export async function startServer({ tokens = [], flags = [] } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "fitd-console-"));
  const options = ["--data-dir", join(folder, "data"), ...flags];
  if (tokens.length > 0) {
    writeFileSync(join(folder, "tokens"), tokens.join("\n"));
    options.push("--tokens-file", join(folder, "tokens"));
  }
  let child;
  const server = {
    folder,
    url: "",
    address: "127.0.0.1:0",
    log: [],

    /** After `halt`, it serves the same data on the same ports again. */
    async start() {
      const http = server.url ? new URL(server.url).host : "127.0.0.1:0";
      const ports = ["--listen", server.address, "--http-listen", http];
      child = spawn(join(programs, "fitd"), [...options, ...ports], {
        stdio: ["ignore", "ignore", "pipe"],
      });
      await new Promise((ready, fail) => {
        child.once("error", fail);
        child.once("exit", () => fail(new Error(`fitd stopped:\n${server.log.join("\n")}`)));
        createInterface({ input: child.stderr }).on("line", (line) => {
          server.log.push(line);
          const [, protocol, address] = /serving (HTTP|gRPC) on ([^"]+)/.exec(line) ?? [];
          if (protocol === "HTTP") server.url = `http://${address}`;
          if (protocol === "gRPC") ready((server.address = address));
        });
      });
    },

    async halt() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },

    /** Replaces the tokens of the running server. */
    async setTokens(lines) {
      const logged = server.log.length;
      writeFileSync(join(folder, "tokens"), lines.join("\n"));
      child.kill("SIGHUP");
      while (!server.log.slice(logged).some((line) => /tokens? again/.test(line))) await sleep(20);
    },

    async stop() {
      await server.halt();
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },

    /** Sends a string or a buffer as it is, and any other body as JSON. Throws a failure. */
    async call(method, path, body) {
      const isFile = typeof body === "string" || Buffer.isBuffer(body);
      const response = await fetch(server.url + path, {
        method,
        headers: tokens[0] ? { Authorization: `Bearer ${tokens[0].split(" ")[2]}` } : {},
        body: isFile ? body : JSON.stringify(body),
      });
      const content = Buffer.from(await response.arrayBuffer());
      assert.ok(response.ok, `${method} ${path}: ${response.ok || content}`);
      return response.headers.get("content-type").includes("json") ? JSON.parse(content) : content;
    },

    /** Returns the new version. */
    async train(model, dataset, spec) {
      const request = { data: { dataset }, spec, wait: "60s" };
      const job = await server.call("POST", `/v1/models/${model}:train`, request);
      assert.equal(job.state, "JOB_STATE_SUCCEEDED", job.error?.message);
      return job.model_version;
    },
  };
  await server.start();
  return server;
}

export function launchBrowser() {
  return chromium.launch({
    executablePath: process.env.FITD_CHROMIUM ?? "/usr/bin/chromium",
    // Chromium refuses to run its sandbox as root.
    chromiumSandbox: process.getuid() !== 0,
  });
}

/**
 * Runs `use(page)` on `url`, which may be a file, in a fresh context with Playwright's `options`.
 * It fails if the page throws, logs an error, violates its policy or requests another origin.
 */
export async function withPage(browser, url, use, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  context.setDefaultTimeout(20_000);
  const faults = [];
  try {
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => {
      // Chromium logs each refused or broken request, which the page is expected to handle.
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin)
        faults.push(`a request for ${request.url()}`);
    });
    await page.addInitScript(() => {
      addEventListener("securitypolicyviolation", (event) =>
        console.error(`a violation of ${event.violatedDirective}`),
      );
    });
    await page.goto(url);
    await use(page);
  } finally {
    await context.close();
    // Even after a failure, of which a fault is the likely cause.
    assert.deepEqual(faults, []);
  }
}

/** By how many pixels the page is wider than its window. */
export const overflowOf = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
