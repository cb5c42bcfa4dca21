// The calls that the console makes, typed by the OpenAPI description.
import { call, encoded, type Query } from "./http";
import type { Api, Operations, Sparse } from "./types";

type Json<T> = T extends { content: { "application/json": infer Content } } ? Content : never;
type Result<Name extends keyof Operations> = Operations[Name]["responses"] extends { 200: infer R }
  ? Json<R>
  : never;
export type Body<Name extends keyof Operations> = Sparse<
  Json<NonNullable<Operations[Name]["requestBody"]>>
>;

const get = <Name extends keyof Operations>(_name: Name, path: string, query?: Query) =>
  call<Result<Name>>(path, { query });

const post = <Name extends keyof Operations>(
  _name: Name,
  path: string,
  body: Body<Name> & object,
) => call<Result<Name>>(path, { body });

async function allPages<Page extends { next_page_token: string }>(
  pageOf: (query: Query) => Promise<Page>,
): Promise<Page[]> {
  const pages: Page[] = [];
  do {
    pages.push(await pageOf({ page_size: 1000, page_token: pages.at(-1)?.next_page_token }));
  } while (pages.at(-1)?.next_page_token);
  return pages;
}

export const getCaller = (token?: string) => call<Result<"GetCaller">>("v1/caller", { token });

export const listModels = async () =>
  (await allPages((page) => get("ListModels", "v1/overview", page))).flatMap((page) => page.models);

/** The server refuses a name that it does not know, so the page has exactly one. */
export const getModel = async (model: string) =>
  (await get("ListModels", "v1/overview", { model })).models[0] as Api["ModelOverview"];

export const listVersions = async (model: string) =>
  (await allPages((page) => get("ListVersions", "v1/models", { ...page, model }))).flatMap(
    (page) => page.model_versions,
  );

export const listHistory = async (model: string) =>
  (
    await allPages((page) => get("ListAliasHistory", encoded`v1/models/${model}:history`, page))
  ).flatMap((page) => page.changes);

export const listDatasets = async () =>
  (await allPages((page) => get("ListDatasets", "v1/datasets", page))).flatMap(
    (page) => page.datasets,
  );

export const listLearners = async () =>
  (await allPages((page) => get("ListLearners", "v1/learners", page))).flatMap(
    (page) => page.learners,
  );

export const listJobs = (page_token?: string) =>
  get("ListJobs", "v1/jobs", { page_size: 50, page_token });

export const getVersion = (model: string) => get("GetVersion", encoded`v1/models/${model}`);

export const compareVersions = (models: readonly string[]) =>
  get("CompareVersions", "v1/models:compare", { models });

export const getDrift = (model: string, hours: number) =>
  get("GetDrift", encoded`v1/models/${model}:drift`, { hours });

export const getPerformance = (model: string, period_hours: number) =>
  get("GetPerformance", encoded`v1/models/${model}:performance`, { period_hours });

export const getExperiment = (alias: string) =>
  get("GetExperiment", encoded`v1/models/${alias}:experiment`);

export const getDataset = (name: string) => get("GetDataset", encoded`v1/datasets/${name}`);

export const train = (model: string, body: Body<"Train">) =>
  post("Train", encoded`v1/models/${model}:train`, body);

export const crossValidate = (body: Body<"CrossValidate">) =>
  post("CrossValidate", "v1/models:crossValidate", body);

export const cancelJob = (id: string) => post("CancelJob", encoded`v1/jobs/${id}:cancel`, {});

export const promote = (model: string, body: Body<"SetAlias">) =>
  post("SetAlias", encoded`v1/models/${model}:promote`, body);

export const rollBack = (alias: string, body: Body<"RollbackAlias">) =>
  post("RollbackAlias", encoded`v1/models/${alias}:rollback`, body);

export const predict = (model: string, body: Api["PredictRowsRequest"]) =>
  call<Result<"Predict">>(encoded`v1/models/${model}:predict`, { body });

/** The Open Inference Protocol defines this, so the description does not. */
export interface ModelMetadata {
  inputs: { name: string; datatype: string; shape: number[] }[];
  outputs: { name: string }[];
}

export const getMetadata = (model: string) => call<ModelMetadata>(encoded`v2/models/${model}`);
