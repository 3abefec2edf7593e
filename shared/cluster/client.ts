import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { MINUTE, SECOND } from "../units/time.ts";
import {
  ClusterError,
  isClusterError,
  type KubernetesObject,
  type ObjectName,
  type RawRequest,
  type RawResponse,
  type Resource,
  type Selection,
  type WatchableCluster,
  type WatchEvent,
} from "./cluster.ts";
import type { Connection } from "./connection.ts";
import { apiPath, describeTarget, pathOf, type Target } from "./paths.ts";
import { refusal, statusIn } from "./refusal.ts";

const PAGE_SIZE = 250;
const MOST_RESTARTS = 3;
/** A longer wait is the engine's job: it costs nothing there. */
const MOST_THROTTLED_MS = 4 * SECOND;
const WATCH_MS = 5 * MINUTE;
const JSON_TYPE = "application/json";
const metadataAs = (kind: string): string => `${JSON_TYPE};as=${kind};g=meta.k8s.io;v=v1`;

interface Page {
  readonly metadata?: { readonly continue?: string };
  readonly items: readonly Pick<KubernetesObject, "metadata">[] | null;
}

const discovery = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

/** A cluster for the length of one step. What outlives the step is in the connection. */
export class Client implements WatchableCluster {
  readonly name: string;
  readonly #connection: Connection;
  readonly #signal: AbortSignal;

  constructor(connection: Connection, signal: AbortSignal) {
    this.name = connection.cluster;
    this.#connection = connection;
    this.#signal = signal;
  }

  async get(resource: Resource, { namespace, name }: ObjectName): Promise<KubernetesObject | undefined> {
    try {
      return await this.#call("get", "GET", resource, { namespace, name });
    } catch (error) {
      if (isClusterError(error, "NotFound")) return undefined;
      throw error;
    }
  }

  async *list(resource: Resource, selection: Selection = {}): AsyncIterable<KubernetesObject> {
    const { namespace, labelSelector, fieldSelector, metadataOnly } = selection;
    const action = `list ${describeTarget(resource, { namespace })}`;
    const headers = { accept: metadataOnly ? metadataAs("PartialObjectMetadataList") : JSON_TYPE };
    const seen = new Set<string>();
    let [limit, restarts] = [PAGE_SIZE, 0];
    for (let token: string | undefined; ;) {
      const path = pathOf(this.name, resource, { namespace }, { labelSelector, fieldSelector, limit, continue: token });
      const response = await this.#send(action, { method: "GET", path, headers }).catch((error: unknown) => {
        if (isClusterError(error, "TooLarge") && limit > 1) return undefined;
        throw error;
      });
      if (!response) {
        limit = Math.ceil(limit / 8);
      } else if (response.status === 410 && restarts++ < MOST_RESTARTS) {
        // The server usually offers a token that goes on from the same key. Without one, start over.
        token = statusIn(response)?.metadata?.continue;
      } else {
        const page = this.#parsed(action, response, "items") as Page;
        for (const item of page.items ?? []) {
          const key = `${item.metadata.namespace ?? ""}/${item.metadata.name}`;
          // The items of a list of a built-in type do not say what they are.
          if (!seen.has(key)) yield { ...item, apiVersion: resource.apiVersion, kind: resource.kind };
          seen.add(key);
        }
        token = page.metadata?.continue;
        if (!token) return;
      }
    }
  }

  create(resource: Resource, namespace: string | undefined, object: object): Promise<KubernetesObject> {
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, ...object };
    return this.#call("create", "POST", resource, { namespace }, body);
  }

  update(resource: Resource, object: KubernetesObject): Promise<KubernetesObject> {
    const { namespace, name } = object.metadata;
    return this.#call("update", "PUT", resource, { namespace, name }, object);
  }

  patch(resource: Resource, { namespace, name }: ObjectName, patch: object): Promise<KubernetesObject> {
    return this.#call("patch", "PATCH", resource, { namespace, name }, patch);
  }

  async delete(
    resource: Resource,
    { namespace, name }: ObjectName,
    { uid, resourceVersion }: { uid: string; resourceVersion?: string },
  ): Promise<void> {
    const options = { propagationPolicy: "Background", preconditions: { uid, resourceVersion } };
    try {
      await this.#call("delete", "DELETE", resource, { namespace, name }, options);
    } catch (error) {
      const namesake = isClusterError(error, "Conflict") && /UID in (the )?precondition/.test(error.message);
      if (!namesake && !isClusterError(error, "NotFound")) throw error;
    }
  }

  async resource(apiVersion: string, kind: string): Promise<Resource | undefined> {
    const action = `discover ${apiVersion}`;
    const response = await this.#send(action, { method: "GET", path: apiPath(this.name, apiVersion) });
    if (response.status === 404 && refusal(this.name, action, response).reason === "NotServed") return undefined;
    const listed = discovery.safeParse(this.#parsed(action, response, "kind")).data?.resources;
    const found = listed?.find((entry) => entry.kind === kind && !entry.name.includes("/"));
    return found && { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
  }

  request(request: RawRequest): Promise<RawResponse> {
    // The query may hold a secret.
    return this.#connection.send(`${request.method} ${request.path.replace(/\?.*/s, "")}`, request, this.#signal);
  }

  async *watch(resource: Resource, selection: Selection, resourceVersion?: string): AsyncIterable<WatchEvent> {
    const { namespace, labelSelector, fieldSelector } = selection;
    const action = `watch ${describeTarget(resource, { namespace })}`;
    const query = { watch: 1, allowWatchBookmarks: 1, timeoutSeconds: WATCH_MS / SECOND, resourceVersion };
    const path = pathOf(this.name, resource, { namespace }, { ...query, labelSelector, fieldSelector });
    const headers = { accept: metadataAs("PartialObjectMetadata") };
    // Our own deadline only ends a watch whose server has gone without a word.
    const request = { method: "GET", path, headers, timeoutMs: WATCH_MS + 30 * SECOND } as const;
    let rest = "";
    for await (const text of this.#connection.stream(action, request, this.#signal)) {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const { type, object } = this.#parsed(action, { status: 200, body: line }, "object") as {
          type: WatchEvent["type"] | "ERROR";
          object: KubernetesObject;
        };
        if (type !== "ERROR") yield { type, metadata: object.metadata };
        else throw refusal(this.name, action, { status: Number(object.code), body: JSON.stringify(object) });
      }
    }
  }

  async #call(
    verb: string,
    method: RawRequest["method"],
    resource: Resource,
    target: Target,
    body?: object,
  ): Promise<KubernetesObject> {
    const action = `${verb} ${describeTarget(resource, target)}`;
    const headers = {
      accept: JSON_TYPE,
      "content-type": verb === "patch" ? "application/merge-patch+json" : JSON_TYPE,
    };
    const request = { method, path: pathOf(this.name, resource, target), headers, body: body && JSON.stringify(body) };
    return this.#parsed(action, await this.#send(action, request), "metadata") as KubernetesObject;
  }

  /** Waits as a busy API server asks, for a little while. It has done nothing with a request that it throttles. */
  async #send(action: string, request: RawRequest): Promise<RawResponse> {
    for (let waited = 0; ;) {
      const response = await this.#connection.send(action, request, this.#signal);
      const wait = Math.max(Number(response.headers["retry-after"] ?? 1) * SECOND, SECOND / 4);
      if (response.status !== 429 || !((waited += wait) <= MOST_THROTTLED_MS)) return response;
      // If the signal ends the wait, the next try says so.
      await sleep(wait, undefined, { signal: this.#signal }).catch(() => undefined);
    }
  }

  /** The API server is trusted for the shape of its answers, once `field` shows that it was the one who answered. */
  #parsed(action: string, response: Pick<RawResponse, "status" | "body">, field: string): unknown {
    if (response.status < 200 || response.status > 299) throw refusal(this.name, action, response);
    try {
      const value: unknown = JSON.parse(response.body);
      if (typeof value === "object" && value !== null && field in value) return value;
    } catch {
      // The parser's message would quote the body, which may be a Secret.
    }
    throw new ClusterError(
      this.name,
      "Unavailable",
      `cannot ${action}: the answer is not from a Kubernetes API server`,
    );
  }
}
