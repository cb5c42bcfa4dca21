// `node bundle.js FOLDER` makes the console and the report in FOLDER, whose node_modules it uses.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const out = resolve(process.argv[2] ?? ".");
const here = fileURLToPath(new URL(".", import.meta.url));
/** @type {typeof import("esbuild")} */
const esbuild = createRequire(join(out, "package.json"))("esbuild");

/**
 * The licences of the libraries that went into a bundle, which ask to travel with them.
 * @param {string[]} inputs
 * @returns {string}
 */
function licencesOf(inputs) {
  const folders = inputs.flatMap(
    (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  return [...new Set(folders)]
    .map((folder) => {
      const text = readFileSync(resolve(here, folder, "LICENSE"), "utf8");
      return `${folder.replace(/.*node_modules\//, "")}\n${text.replaceAll("*/", "* /")}`;
    })
    .sort()
    .join("\n");
}

/**
 * One page with its script and style inside, and the policy that allows these two alone.
 * @param {string} entry
 * @param {string[]} allowances
 * @param {string} body
 * @returns {{html: string, policy: string}}
 */
function page(entry, allowances, body) {
  const { outputFiles, metafile } = esbuild.buildSync({
    absWorkingDir: here,
    entryPoints: [entry],
    nodePaths: [join(out, "node_modules")],
    outdir: out,
    bundle: true,
    minify: true,
    target: ["chrome117", "firefox121", "safari17"],
    metafile: true,
    write: false,
  });
  const textOf = (/** @type {string} */ end) =>
    outputFiles.find((file) => file.path.endsWith(end))?.text ?? "";
  const used = Object.values(metafile.outputs).flatMap(({ inputs }) =>
    Object.keys(inputs).filter((path) => inputs[path]?.bytesInOutput),
  );
  const script = `${textOf(".js")}/*\n${licencesOf(used)}*/`.replaceAll("\r", "");
  const style = textOf(".css");
  const hash = (/** @type {string} */ text) =>
    `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(style)}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
    ...allowances,
  ].join("; ");
  const icon = readFileSync(join(here, "src/icon.svg")).toString("base64");
  const html = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fitd</title>
<link rel="icon" href="data:image/svg+xml;base64,${icon}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
${body}<script>${script}</script>
</body>
</html>
`;
  return { html, policy };
}

const app = page("src/app/main.tsx", ["connect-src 'self'"], "");
writeFileSync(join(out, "console.html"), app.html);
// Only a header can say this.
writeFileSync(join(out, "console.policy"), `${app.policy}; frame-ancestors 'none'`);

const result = `<script type="application/json" id="result"><!--result--></script>\n`;
writeFileSync(join(out, "report.html"), page("src/report/main.tsx", [], result).html);
