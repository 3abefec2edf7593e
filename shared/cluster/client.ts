import * as z from "zod";
import { parseResponse, JSON_TYPE, sendWithThrottleRetry, type BoundConnection } from "./api-call.ts";
import {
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
import { pagesOf } from "./pages.ts";
import { apiPath, describeTarget, pathOf, type Target } from "./paths.ts";
import { responseError } from "./refusal.ts";
import { watchEvents } from "./watch-events.ts";

const discovery = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

/** A cluster for the length of one step. What outlives the step is in the connection. */
export class KubernetesClient implements WatchableCluster {
  readonly name: string;
  readonly #bound: BoundConnection;

  constructor(bound: BoundConnection) {
    this.name = bound.connection.cluster;
    this.#bound = bound;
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
    for await (const { objects } of pagesOf(this.#bound, resource, selection)) yield* objects;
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
    const response = await sendWithThrottleRetry(this.#bound, action, { method: "GET", path: apiPath(this.name, apiVersion) });
    if (response.status === 404 && responseError(this.name, action, response).reason === "NotServed") return undefined;
    const listed = discovery.safeParse(parseResponse(this.#bound, action, response, "kind")).data?.resources;
    const found = listed?.find((entry) => entry.kind === kind && !entry.name.includes("/"));
    return found && { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
  }

  request(request: RawRequest): Promise<RawResponse> {
    // The query may hold a secret.
    return this.#bound.connection.send(
      `${request.method} ${request.path.replace(/\?.*/s, "")}`,
      request,
      this.#bound.signal,
    );
  }

  watch(resource: Resource, selection: Selection, since?: string): AsyncIterable<WatchEvent> {
    return watchEvents(this.#bound, resource, selection, since);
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
    return parseResponse(
      this.#bound,
      action,
      await sendWithThrottleRetry(this.#bound, action, request),
      "metadata",
    ) as KubernetesObject;
  }
}
