import * as z from "zod";
import { listOf } from "../base/validation.ts";
import { text } from "./fields.ts";

export const freightSchema = z.object({
  name: text,
  commits: listOf(z.object({ repoURL: text, id: text, tag: text, healthCheckCommit: text })),
  charts: listOf(z.object({ repoURL: text, name: text, version: text })),
  images: listOf(z.object({ tag: text, digest: text })),
});

export type Freight = z.output<typeof freightSchema>;

/** What a Stage holds: one piece of Freight from each of its Warehouses. */
export interface FreightCollection {
  /** Kargo's id of the collection, or the name of the one Freight in a Stage that predates collections. */
  readonly id: string;
  readonly freight: readonly Freight[];
}

/** Every commit, tag, version and digest in the Freight, the most specific first. */
export function revisionsIn({ commits, charts, images }: Freight): string[] {
  return [
    ...commits.flatMap(({ healthCheckCommit, id, tag }) => [healthCheckCommit, id, tag]),
    ...charts.map(({ version }) => version),
    ...images.flatMap(({ tag, digest }) => [tag, digest]),
  ].filter((revision) => revision !== "");
}

/** The revision that the Freight has for one source of an Application, or "" if it has none. */
export function revisionFor(freight: readonly Freight[], source: { repoURL: string; chart: string }): string {
  const chart = freight
    .flatMap(({ charts }) => charts)
    .find(({ repoURL, name }) => chartKey(repoURL, name) === chartKey(source.repoURL, source.chart));
  if (chart || source.chart !== "") return chart?.version ?? "";
  const commit = freight
    .flatMap(({ commits }) => commits)
    .find(({ repoURL }) => repositoryKey(repoURL) === repositoryKey(source.repoURL));
  return [commit?.healthCheckCommit, commit?.id].find(Boolean) ?? "";
}

/** Kargo writes `oci://host/charts/web` for what Argo CD calls the chart `web` of `host/charts`. */
function chartKey(repository: string, chart: string): string {
  const parts = `${repository.trim().replace(/^oci:\/\//i, "")}/${chart}`.split("/");
  return parts.filter(Boolean).join("/").toLowerCase();
}

/** Host and path alone. Kargo often pushes over SSH to what Argo CD reads over HTTPS, and no match means no check. */
function repositoryKey(url: string): string {
  const lower = url.trim().toLowerCase();
  const scheme = /^[a-z+]+:\/\//.exec(lower)?.[0] ?? "";
  const [authority = "", ...path] = (scheme ? lower.slice(scheme.length) : lower.replace(":", "/")).split("/");
  const [host] = authority.slice(authority.lastIndexOf("@") + 1).split(":");
  return [host, ...path.filter(Boolean)].join("/").replace(/\.git$/, "");
}
