// The console's URLs. They are fragments, since fitd serves the page at one path.
import { encoded, withQuery } from "../api/http";
import { Store } from "../api/store";

export type ModelTab = "" | "/versions" | "/history";
export type VersionTab = "" | "/try";

export const links = {
  models: "#/",
  model: (name: string, tab: ModelTab = "") => encoded`#/models/${name}` + tab,
  version: (name: string, version: number | string, tab: VersionTab = "") =>
    encoded`#/models/${name}/versions/${version}` + tab,
  compare: (model: readonly string[]) => withQuery("#/compare", { model }),
  datasets: "#/datasets",
  dataset: (name: string) => encoded`#/datasets/${name}`,
  jobs: (page?: string) => withQuery("#/jobs", { page }),
  job: (id: string) => encoded`#/jobs/${id}`,
  predict: (model?: string) => withQuery("#/predict", { model }),
};

export interface Route {
  parts: string[];
  query: URLSearchParams;
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { parts: path.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query) };
}

export const route = new Store(currentRoute());
addEventListener("hashchange", () => route.set(currentRoute()));

export function go(link: string) {
  location.hash = link;
}
