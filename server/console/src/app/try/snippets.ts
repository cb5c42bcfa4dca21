// The form's call in other languages. None holds the token: each reads FITD_TOKEN.
import { coverage, requestFor } from "./prediction";
import type { Cell, Cells, Extra } from "./schema";

export interface Call {
  model: string;
  cells: Cells;
  extras: readonly Extra[];
  hasToken: boolean;
}

const shellString = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

function curl({ model, cells, extras, hasToken }: Call): string {
  const name = encodeURIComponent(model).replace("%3A", ":").replace("%40", "@");
  const url = new URL(`v1/models/${name}:predict`, document.baseURI);
  const row = cells.map(([key, value]) => `    ${JSON.stringify(key)}: ${JSON.stringify(value)}`);
  const options = JSON.stringify({ ...requestFor(cells, extras), rows: undefined }).slice(1, -1);
  const body = `{"rows": [{\n${row.join(",\n")}\n  }]${options && `, ${options}`}}`;
  return [
    `curl -sS ${shellString(url.origin + url.pathname)}`,
    ...(hasToken ? ['-H "Authorization: Bearer $FITD_TOKEN"'] : []),
    `-d ${shellString(body)}`,
  ].join(" \\\n  ");
}

const environment = (hasToken: boolean) =>
  `Calls FITD_SERVER, or else 127.0.0.1:50051${hasToken ? ", with FITD_TOKEN" : ""}.`;

function python({ model, cells, extras, hasToken }: Call): string {
  const literal = (value: Cell) => (value === null ? "None" : JSON.stringify(value));
  const keywords = {
    probabilities: "probabilities=True",
    interval: `interval=${coverage}`,
    explanation: "explain=True",
  };
  const parts = [literal(model), "rows", ...extras.map((extra) => keywords[extra])];
  return `import fitd
import pandas as pd

client = fitd.Client()  # ${environment(hasToken)}
rows = pd.DataFrame([{
${cells.map(([name, value]) => `    ${literal(name)}: ${literal(value)},`).join("\n")}
}])
print(client.predict(${parts.join(", ")}).iloc[0])`;
}

// Controls are in octal, since a hexadecimal escape would swallow the digits after it. Two question
// marks could start a trigraph.
function cppString(text: string): string {
  const escaped = text
    .replace(/["\\]|(?<=\?)\?/g, "\\$&")
    .replace(
      /[^ -~\u0080-\uffff]/g,
      (control) => `\\${control.charCodeAt(0).toString(8).padStart(3, "0")}`,
    );
  return `"${escaped}"`;
}

const cppNumber = (value: number) =>
  Math.abs(value) < 2 ** 24 ? String(value) : value.toExponential();

function cppValue(value: Cell): string {
  if (value === null) return "fc::kGap";
  if (typeof value === "string") return cppString(value);
  if (typeof value === "number") return cppNumber(value);
  const shape = [];
  for (let level: unknown = value; Array.isArray(level); level = level[0]) shape.push(level.length);
  const numbers = (value.flat(Infinity) as number[]).map(cppNumber);
  return `fc::Array{{${shape.join(", ")}}, {${numbers.join(", ")}}}`;
}

function cpp({ model, cells, extras, hasToken }: Call): string {
  const { outputs = ["prediction"], interval } = requestFor(cells, extras);
  const names = outputs.map((output) => `fitd::v1::OUTPUT_${output.toUpperCase()}`);
  return `#include <iostream>

#include "fitd/client.h"

namespace fc = fitd::client;

int main() {
  const fc::Client client;  // ${environment(hasToken)}
  fc::RowBuilder rows;
  rows.Add({
${cells.map(([name, value]) => `      {${cppString(name)}, ${cppValue(value)}},`).join("\n")}
  });
  const fc::PredictOptions options{${names.join(", ")}};
  const auto predictions = client.Predict(${cppString(model)}, rows.Build(), options${interval ? `.WithInterval(${interval})` : ""});
  if (!predictions.ok()) {
    std::cerr << predictions.status().message() << '\\n';
    return 1;
  }
  std::cout << predictions->response().table().DebugString();
}`;
}

export const snippets = { curl, Python: python, "C++": cpp };
