// The page that `fitctl --report` saves. client/fitctl/report_page.cc writes its JSON.
import "../ui/index.css";
import "./file.css";

import { render } from "preact";

import type { Api } from "../api/types";
import { count, printable, referenceTo } from "../text/format";
import { Masthead } from "../ui/layout";
import {
  CrossValidationReport,
  crossValidationSubtitle,
  EvaluationReport,
  VersionReport,
  versionSubtitle,
} from "./reports";

type Result = { fitctl: string } & (
  | { model_version: Api["ModelVersion"] }
  | { evaluation: Api["Evaluation"]; data: string }
  | { cross_validation: Api["CrossValidation"] }
);

function pageOf(result: Result) {
  if ("model_version" in result) {
    const version = result.model_version;
    return {
      kind: "Training report",
      title: referenceTo(version),
      subtitle: versionSubtitle(version),
      report: <VersionReport version={version} />,
    };
  }
  if ("evaluation" in result) {
    const { evaluation, data } = result;
    return {
      kind: "Evaluation",
      title: evaluation.model,
      subtitle: `Scored on ${count(evaluation.rows, "row")} of ${data}.`,
      report: <EvaluationReport evaluation={evaluation} />,
    };
  }
  const { targets = [], learner = "" } = result.cross_validation.spec ?? {};
  return {
    kind: "Cross-validation",
    title: targets.join(", ") || learner,
    subtitle: crossValidationSubtitle(result.cross_validation),
    report: <CrossValidationReport result={result.cross_validation} />,
  };
}

const result = JSON.parse(
  document.getElementById("result")?.textContent ?? "",
  (_, value: unknown) => (typeof value === "string" ? printable(value) : value),
) as Result;
const { report, ...masthead } = pageOf(result);
document.title = `${masthead.kind}: ${masthead.title}`;
render(
  <>
    <Masthead {...masthead} />
    {report}
    <footer>Made by fitctl {result.fitctl}</footer>
  </>,
  document.body.appendChild(document.createElement("main")),
);
