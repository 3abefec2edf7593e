import type { Config } from "../config/config.ts";
import type { Changed } from "../engine/messages.ts";
import type { Context } from "../engine/reconciler.ts";
import { isClusterError, type Cluster, type KubernetesObject, type Resource, type Selection } from "./cluster.ts";
import { isPathSegment } from "./paths.ts";
import { groupOf, resourceName } from "./resources.ts";
import { namespacesToQuery } from "./rights.ts";

type LogContext = Pick<Context, "config" | "log">;

/** A type in some namespaces, where `"*"` means all. A `Watch` is one. */
interface ListScope {
  readonly resource: Resource;
  readonly namespaces: readonly string[];
}

export function labelSelector(labels: Readonly<Record<string, string>> = {}): string | undefined {
  const terms = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return terms.length > 0 ? terms.join(",") : undefined;
}

/** The objects in all of a scope's namespaces, a page at a time. */
export async function* listAcross(
  cluster: Cluster,
  { resource, namespaces }: ListScope,
  selection: Omit<Selection, "namespace"> = {},
): AsyncIterable<KubernetesObject> {
  for (const namespace of namespacesToQuery(resource, namespaces)) yield* cluster.list(resource, { ...selection, namespace });
}

interface ResyncSelection extends Omit<Selection, "namespace"> {
  /** Collects the namespaces that are forbidden, with "*" for the whole cluster. */
  readonly refused?: Set<string>;
}

/**
 * `listAcross` for a resync. A type that is not served has no objects, and is reported once. A namespace that is
 * forbidden does not keep the others from being listed: it is put in `refused`, or else its error is thrown at the end.
 */
export async function* listServed(
  context: LogContext,
  cluster: Cluster,
  { resource, namespaces }: ListScope,
  { refused, ...selection }: ResyncSelection = {},
): AsyncIterable<KubernetesObject> {
  let forbidden: Error | undefined;
  for (const namespace of namespacesToQuery(resource, namespaces)) {
    try {
      yield* cluster.list(resource, { ...selection, namespace });
    } catch (error) {
      if (isClusterError(error, "NotServed")) {
        reportNotServed(context, cluster, resource);
        return;
      }
      if (!isClusterError(error, "Forbidden")) throw error;
      forbidden ??= error;
      refused?.add(namespace ?? "*");
    }
  }
  if (forbidden && !refused) throw forbidden;
  if (forbidden) skipAndLog(context)(forbidden);
}

/** For a `catch` in a resync. Whoever runs a namespace can make its objects refuse us, and that must cost no other. */
export function skipAndLog({ log }: Pick<LogContext, "log">): (error: unknown) => undefined {
  return (error) => {
    if (!isClusterError(error, "Forbidden", "Invalid", "Conflict")) throw error;
    log.warn("discovery passed something over", { error: error.message });
  };
}

interface ChangedObject {
  /** As it is now. `undefined` if there is none. */
  readonly object: KubernetesObject | undefined;
  /** The announced write is not stored yet, or was refused: ask for a `recheck`. */
  readonly early: boolean;
}

/** Reads the object that a hint names. A hint about another type, or from outside the scope, gives `undefined`. */
export async function readChanged(
  context: LogContext,
  cluster: Cluster,
  { resource, namespaces }: ListScope,
  { object: { apiVersion, kind, namespace = "", name }, before }: Changed,
): Promise<ChangedObject | undefined> {
  if (kind !== resource.kind || groupOf({ apiVersion }) !== groupOf(resource) || !isPathSegment(name)) return undefined;
  const inScope = isPathSegment(namespace) && (namespaces.includes("*") || namespaces.includes(namespace));
  if (resource.namespaced && !inScope) return undefined;
  try {
    const object = await cluster.get(resource, { namespace: resource.namespaced ? namespace : undefined, name });
    const unmoved = before?.exists ? object && object.metadata.resourceVersion === before.resourceVersion : !object;
    return { object, early: before !== undefined && unmoved === true };
  } catch (error) {
    if (!isClusterError(error, "NotServed")) throw error;
    reportNotServed(context, cluster, resource);
    return undefined;
  }
}

/** By configuration, which lives as long as the process does. */
const reported = new WeakMap<Config, Set<string>>();

/** Logs that a CRD is missing, once in a process rather than once a minute. */
export function reportNotServed({ config, log }: LogContext, cluster: Pick<Cluster, "name">, resource: Resource): void {
  const known = reported.get(config) ?? new Set();
  const message = `cluster "${cluster.name}" does not serve ${resourceName(resource)}. Is its CRD installed?`;
  if (!known.has(message)) log.warn(message, { cluster: cluster.name });
  reported.set(config, known.add(message));
}
