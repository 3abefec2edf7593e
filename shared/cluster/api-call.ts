import { setTimeout as sleep } from "node:timers/promises";
import { isObject } from "../json.ts";
import { SECOND } from "../units/time.ts";
import { ClusterError, type RawRequest, type RawResponse } from "./cluster.ts";
import type { Connection } from "./connection.ts";
import { responseError } from "./refusal.ts";

/** A longer wait is the engine's job: it costs nothing there. */
const MAX_THROTTLED_MS = 4 * SECOND;

export const JSON_TYPE = "application/json";

/** A connection, for as long as one step lasts. */
export interface BoundConnection {
  readonly connection: Connection;
  readonly signal: AbortSignal;
}

/** The `Accept` header that leaves out all of an object but its metadata. */
export function metadataAs(kind: "PartialObjectMetadata" | "PartialObjectMetadataList"): string {
  return `${JSON_TYPE};as=${kind};g=meta.k8s.io;v=v1`;
}

/** Waits as a busy API server asks, for a little while. It has done nothing with a request that it throttles. */
export async function sendWithThrottleRetry(
  { connection, signal }: BoundConnection,
  action: string,
  request: RawRequest,
): Promise<RawResponse> {
  for (let waited = 0; ;) {
    const response = await connection.send(action, request, signal);
    const wait = Math.max(Number(response.headers["retry-after"] ?? 1) * SECOND, SECOND / 4);
    waited += wait;
    if (response.status !== 429 || Number.isNaN(wait) || waited > MAX_THROTTLED_MS) return response;
    // If the signal ends the wait, the next try says so.
    await sleep(wait, undefined, { signal }).catch(() => undefined);
  }
}

/** The API server is trusted for the shape of its answers, once `field` shows that it was the one who answered. */
export function parseResponse(
  { connection: { cluster } }: BoundConnection,
  action: string,
  response: Pick<RawResponse, "status" | "body">,
  field: string,
): unknown {
  if (response.status < 200 || response.status > 299) throw responseError(cluster, action, response);
  try {
    const value: unknown = JSON.parse(response.body);
    if (isObject(value) && field in value) return value;
  } catch {
    // The parser's message would quote the body, which may be a Secret.
  }
  throw new ClusterError(cluster, "Unavailable", `cannot ${action}: the answer is not from a Kubernetes API server`);
}
