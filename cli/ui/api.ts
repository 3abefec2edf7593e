import * as z from "zod";
import { InvalidInput } from "../../shared/base/errors.ts";
import { isObject } from "../../shared/base/json.ts";
import { SECOND } from "../../shared/base/time.ts";
import type { Report } from "../../shared/kinds/report.ts";
import { runOfObject } from "../../shared/kinds/run-object.ts";
import type { Run, RunId } from "../../shared/kinds/run.ts";
import type { RecommendationList } from "../../shared/right-sizing/records.ts";
import { apiClient } from "../api-client.ts";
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

/** Requests go to `podless ui`, which signs them and relays them to the API. */
const api = apiClient(async ({ path, query = {} }) => {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT);
  const response = await fetch(pathWith(path, query), { signal }).catch((cause: unknown) => {
    const reason = signal.aborted ? `no answer in ${REQUEST_TIMEOUT / SECOND} seconds` : "podless ui is not running";
    throw new Error(reason, { cause });
  });
  const { ok, status } = response;
  const body: unknown = await response.json();
  if (ok) return { status, body };
  const message = isObject(body) && typeof body.message === "string" ? body.message : `status ${status}`;
  throw status < 500 ? new Refused(status, message) : new Error(message);
});

export async function readRun(id: RunId): Promise<Run> {
  return runOfObject(await api.get(id));
}

export async function readRuns(query: Query): Promise<RunPage> {
  const { items, metadata } = await api.listPage(query).catch(asRefusal);
  return { runs: items.map(runOfObject), next: metadata.continue };
}

export function readRecommendations(cluster: string, query: Query): Promise<RecommendationList> {
  return api.recommendations(cluster, query).catch(asRefusal);
}

export function readReport(cluster: string, since: string): Promise<Report> {
  return api.report(cluster, since).catch(asRefusal);
}

export async function readClusters(): Promise<readonly string[]> {
  return z.object({ clusters: z.array(z.string()) }).parse(await api.request({ method: "GET", path: "/v1/clusters" }))
    .clusters;
}

/** The first cluster that has this kind of run on. An older server does not tell. */
export async function readFirstClusterWith(kind: string): Promise<string | undefined> {
  const schema = z.object({
    summaries: z.array(z.object({ name: z.string(), kinds: z.array(z.string()) })).default([]),
  });
  const { summaries } = schema.parse(await api.request({ method: "GET", path: "/v1/clusters" }));
  return summaries.find(({ kinds }) => kinds.includes(kind))?.name;
}

/** The address of the stack or of `serve`. */
export async function readSource(): Promise<string> {
  return z.object({ url: z.string() }).parse(await api.request({ method: "GET", path: "/v1/source" })).url;
}

/** The client refuses a malformed name in the page's address before it sends anything. */
function asRefusal(error: unknown): never {
  throw error instanceof InvalidInput ? new Refused(400, error.message) : error;
}
