// Which view a URL shows.
import type { VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";

import type { Operations } from "../../api/types";
import { LinkButton } from "../../controls/buttons";
import { asError } from "../../controls/hooks";
import { Empty } from "../../controls/states";
import { useCaller } from "../caller";
import { CompareView } from "../compare/compare_view";
import { DatasetView } from "../datasets/dataset_view";
import { DatasetsView } from "../datasets/datasets_view";
import { Heading } from "../heading";
import { JobView } from "../jobs/job_view";
import { JobsView } from "../jobs/jobs_view";
import { ModelView } from "../model/model_view";
import { ModelsView } from "../models/models_view";
import { links, type Route } from "../routes";
import { PredictView } from "../try/predict_view";
import { VersionView } from "../version/version_view";

/** The same for all tabs of a view, so that changing tabs keeps its state and the focus. */
export const identityOf = ({ parts }: Route) => JSON.stringify([parts[0], parts[1], parts[3]]);

/** The view, and the call without which it has nothing to show. */
function match({ parts, query }: Route): [keyof Operations, VNode] | undefined {
  const [section = "models", name, ...rest] = parts;
  const tail = rest.map((part) => `/${part}`).join("");
  if (name === undefined) {
    if (section === "models") return ["ListModels", <ModelsView />];
    if (section === "datasets") return ["ListDatasets", <DatasetsView />];
    if (section === "jobs") return ["ListJobs", <JobsView page={query.get("page") ?? undefined} />];
    if (section === "compare")
      return ["CompareVersions", <CompareView models={query.getAll("model")} />];
    if (section === "predict") return ["Predict", <PredictView model={query.get("model") ?? ""} />];
    return undefined;
  }
  if (section === "datasets" && !tail) return ["GetDataset", <DatasetView name={name} />];
  if (section === "jobs" && !tail) return ["WatchJob", <JobView id={name} />];
  if (section !== "models") return undefined;
  if (tail === "" || tail === "/versions" || tail === "/history")
    return ["ListModels", <ModelView name={name} tab={tail} />];
  const [, number, tab] = /^\/versions\/(\d+)(\/try)?$/.exec(tail) ?? [];
  if (!number) return undefined;
  return ["GetVersion", <VersionView name={name} number={number} tab={tab ? "/try" : ""} />];
}

function DeadEnd({ title, text }: { title: string; text: string }) {
  return (
    <>
      <Heading title={title} />
      <Empty title={text}>
        <LinkButton href={links.models}>Go to the start</LinkButton>
      </Empty>
    </>
  );
}

export function View({ route }: { route: Route }) {
  const { may } = useCaller();
  const [crash] = useErrorBoundary(console.error) as [unknown, unknown];
  if (crash) return <DeadEnd title="This view failed" text={asError(crash).message} />;
  const found = match(route);
  if (!found) return <DeadEnd title="Not found" text="The console has no page at this address" />;
  if (may(found[0])) return found[1];
  if (route.parts.length === 0) return <PredictView model="" />;
  return <DeadEnd title="Not allowed" text="Your token's role does not allow this page" />;
}
