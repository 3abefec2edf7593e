import { isObject } from "../../shared/json.ts";
import type { RunId } from "../../shared/kinds/run-id.ts";
import { runOfObject, type RunList, type RunObject } from "../../shared/kinds/run-object.ts";
import type { Run } from "../../shared/kinds/run.ts";
import type { RecommendationList } from "../../shared/scaling/records.ts";
import { SECOND } from "../../shared/units/time.ts";
import { pathWith, type Query } from "./address.ts";

const REQUEST_TIMEOUT = 15 * SECOND;

/** The API answered, and the answer is no. Any other error means that it could not be reached. */
export class Refused extends Error {
  override readonly name = "Refused";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface RunPage {
  readonly runs: readonly Run[];
  readonly next?: string;
}

export async function readRun(id: RunId): Promise<Run> {
  return runOfObject(await read<RunObject>(`/v1/runs/${id}`));
}

export async function readRuns(query: Query): Promise<RunPage> {
  const { cluster, namespace, kind, ...rest } = query;
  // Someone who has a right to one scope only may list that and nothing wider.
  const scope = cluster && namespace && kind && [cluster, namespace, kind].map(encodeURIComponent).join("/");
  const { items, metadata } = await read<RunList>(
    scope ? pathWith(`/v1/runs/${scope}`, rest) : pathWith("/v1/runs", query),
  );
  return { runs: items.map(runOfObject), next: metadata.continue };
}

export async function readClusters(): Promise<readonly string[]> {
  return (await read<{ clusters: string[] }>("/v1/clusters")).clusters;
}

/** The address of the stack or of `serve`. */
export async function readSource(): Promise<string> {
  return (await read<{ url: string }>("/v1/source")).url;
}

/** Every page, as one, since the worst may be on the last. */
export async function readRecommendations(cluster: string, query: Query): Promise<RecommendationList> {
  const path = `/v1/clusters/${encodeURIComponent(cluster)}/recommendations`;
  const page = await read<RecommendationList>(pathWith(path, query));
  if (!page.metadata.continue) return page;
  const rest = await readRecommendations(cluster, { ...query, continue: page.metadata.continue });
  return { ...rest, items: [...page.items, ...rest.items] };
}

async function read<Body>(path: string): Promise<Body> {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT);
  const response = await fetch(path, { signal }).catch((cause: unknown) => {
    const reason = signal.aborted ? `no answer in ${REQUEST_TIMEOUT / SECOND} seconds` : "podless ui is not running";
    throw new Error(reason, { cause });
  });
  const body: unknown = await response.json();
  // We trust our own API for the shape.
  if (response.ok) return body as Body;
  const message = isObject(body) && typeof body.message === "string" ? body.message : `status ${response.status}`;
  throw response.status < 500 ? new Refused(response.status, message) : new Error(message);
}
