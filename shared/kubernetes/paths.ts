import type { Resource } from "./cluster.ts";
import { ClusterError } from "./errors.ts";
import { resourceName } from "./resources.ts";

export interface Target {
  readonly namespace?: string;
  readonly name?: string;
  /** Such as `log` or `eviction`. */
  readonly subresource?: string;
}

/**
 * Whether a name can stand in a path. Escaping is not enough: the API server decodes a path before it routes it, so
 * the Pod "a%2Fexec" would be a subresource of another.
 */
export function isPathSegment(text: string): boolean {
  return text !== "" && text !== "." && text !== ".." && text.length <= 1024 && !/[/%\p{Surrogate}]/u.test(text);
}

/** The path of a collection, an object or a subresource, with every part escaped. Also for `Cluster.request`. */
export function pathOf(
  cluster: string,
  resource: Resource,
  { namespace, name, subresource }: Target,
  query: Readonly<Record<string, string | number | undefined>> = {},
): string {
  if (resource.namespaced && name !== undefined && namespace === undefined) {
    throw new ClusterError(cluster, "Invalid", `${describeTarget(resource, { name })} needs a namespace`);
  }
  const scope = resource.namespaced && namespace !== undefined ? ["namespaces", namespace] : [];
  const parts = [...scope, resource.plural, name, subresource].filter((part) => part !== undefined);
  const given = Object.entries(query).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}=${encodeURIComponent(value)}`],
  );
  return (
    apiPath(cluster, resource.apiVersion) + joined(cluster, parts) + (given.length > 0 ? `?${given.join("&")}` : "")
  );
}

export function apiPath(cluster: string, apiVersion: string): string {
  const parts = apiVersion.split("/");
  if (parts.length > 2) throw new ClusterError(cluster, "Invalid", `${JSON.stringify(apiVersion)} is no apiVersion`);
  return joined(cluster, [parts.length === 1 ? "api" : "apis", ...parts]);
}

/** For messages, as in `secrets "token" in namespace "shop"`. */
export function describeTarget(resource: Resource, { namespace, name, subresource }: Target): string {
  return [
    resourceName(resource) + (subresource === undefined ? "" : `/${subresource}`),
    ...(name === undefined ? [] : [JSON.stringify(name)]),
    ...(namespace === undefined || !resource.namespaced ? [] : [`in namespace ${JSON.stringify(namespace)}`]),
  ].join(" ");
}

function joined(cluster: string, parts: readonly string[]): string {
  const bad = parts.find((part) => !isPathSegment(part));
  if (bad !== undefined) {
    throw new ClusterError(cluster, "Invalid", `${JSON.stringify(bad.slice(0, 100))} cannot be a name in Kubernetes`);
  }
  return parts.map((part) => `/${encodeURIComponent(part)}`).join("");
}
