import { mapConcurrently } from "../../shared/base/concurrency.ts";
import { Conflict, retryOnConflict } from "../../shared/base/retry.ts";
import { MINUTE } from "../../shared/base/time.ts";
import type { ClusterConfig, Config } from "../../shared/config/config.ts";
import { namespacesOf, worksIn } from "../../shared/config/lookup.ts";
import { labelSelector, listAcross } from "../../shared/controller/discovery.ts";
import { enabledLabels, isOptedIn } from "../../shared/controller/ownership.ts";
import { sameJson } from "../../shared/engine/item.ts";
import type { Stored } from "../../shared/engine/ports.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { Cluster, KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { NAMESPACES, PRIORITY_CLASSES } from "../../shared/kubernetes/resources.ts";
import { CONSTRAINT_RESOURCES, NO_CONSTRAINTS, withObject } from "../../shared/right-sizing/constraints.ts";
import {
  CLUSTER_FACTS,
  NAMESPACE_CONSTRAINTS,
  soleKey,
  type NamespaceConstraints,
} from "../../shared/right-sizing/records.ts";
import { policyOf } from "../../shared/right-sizing/settings.ts";

/** Every fifth tick, though ticks come up to a minute late. The change feed does the rest. */
const RESYNC_AFTER = 4.5 * MINUTE;

/** One cluster, and the store for its constraints. */
interface ConstraintsTarget {
  readonly cluster: Cluster;
  readonly settings: ClusterConfig;
  readonly context: Pick<Context, "config" | "records" | "now" | "signal">;
}

export async function isResyncDue(cluster: string, { records, now }: ConstraintsTarget["context"]): Promise<boolean> {
  const stored = await records.get(CLUSTER_FACTS, soleKey(cluster));
  return now() - (stored?.value.checkedAt ?? 0) >= RESYNC_AFTER;
}

/**
 * Compares all stored constraints with the cluster. Each record is read before the cluster, so an older state never
 * replaces a newer one.
 */
export async function resync(target: ConstraintsTarget): Promise<void> {
  const { cluster, settings, context } = target;
  const checkedAt = context.now();
  const stored = new Map<string, Stored<NamespaceConstraints>>();
  for await (const record of context.records.list(NAMESPACE_CONSTRAINTS, cluster.name)) stored.set(record.name, record);

  const names: string[] = [];
  const selection = { labelSelector: labelSelector(enabledLabels(context.config)), metadataOnly: true };
  for await (const namespace of cluster.list(NAMESPACES, selection)) {
    if (isSized(namespace, settings, context.config)) names.push(namespace.metadata.name);
  }
  const everywhere = names.length > 0 && namespacesOf(settings).includes("*");
  const facts = await fetchConstraints(cluster, names, everywhere ? ["*"] : names);

  await mapConcurrently(new Set([...stored.keys(), ...names]), context.signal, async (name) => {
    if (!(await store(name, stored.get(name), facts.get(name), target))) await refreshNamespace(name, target);
  });
  await refreshCluster(target, checkedAt);
}

export function refreshNamespace(name: string, target: ConstraintsTarget): Promise<void> {
  const { cluster, settings, context } = target;
  return untilStored(async () => {
    const stored = await context.records.get(NAMESPACE_CONSTRAINTS, { group: cluster.name, name });
    const namespace = await cluster.get(NAMESPACES, { name });
    const facts =
      namespace && isSized(namespace, settings, context.config) ? await fetchConstraints(cluster, [name]) : undefined;
    return store(name, stored, facts?.get(name), target);
  });
}

/** Updates the cluster's record. Only a full resync passes `checkedAt`, which marks the constraints as fresh. */
export function refreshCluster({ cluster, settings, context }: ConstraintsTarget, checkedAt = 0): Promise<void> {
  const name = policyOf(settings.podScaler ?? {}).priorityClass?.name;
  const key = soleKey(cluster.name);
  return untilStored(async () => {
    const stored = await context.records.get(CLUSTER_FACTS, key);
    const exists = name !== undefined && (await cluster.get(PRIORITY_CLASSES, { name })) !== undefined;
    const facts = {
      checkedAt: Math.max(checkedAt, stored?.value.checkedAt ?? 0),
      ...(exists && { priorityClass: name }),
    };
    if (stored && sameJson(stored.value, facts)) return true;
    return (await context.records.put(CLUSTER_FACTS, key, facts, { expected: stored?.revision })) !== undefined;
  });
}

/** Fetches the constraints of these namespaces, by listing in the namespaces of `scope`. */
export async function fetchConstraints(
  cluster: Cluster,
  names: readonly string[],
  scope = names,
): Promise<Map<string, NamespaceConstraints>> {
  const facts = new Map(names.map((name) => [name, NO_CONSTRAINTS]));
  for (const resource of CONSTRAINT_RESOURCES) {
    for await (const object of listAcross(cluster, { resource, namespaces: scope })) {
      const { namespace = "" } = object.metadata;
      const before = facts.get(namespace);
      if (before) facts.set(namespace, withObject(before, resource.kind, object));
    }
  }
  return facts;
}

function isSized(namespace: KubernetesObject, settings: ClusterConfig, config: Config): boolean {
  const { name } = namespace.metadata;
  return isOptedIn(namespace, enabledLabels(config)) && name !== "kube-system" && worksIn(settings, name);
}

/** Stores a namespace's constraints, and returns false on a conflict. */
async function store(
  name: string,
  stored: Stored<NamespaceConstraints> | undefined,
  facts: NamespaceConstraints | undefined,
  { cluster, context: { records } }: ConstraintsTarget,
): Promise<boolean> {
  const key = { group: cluster.name, name };
  // Constraints that are too large for a record are dropped, so that they cannot block the other namespaces.
  if (!facts || JSON.stringify(facts).length > 300_000) {
    return !stored || records.delete(NAMESPACE_CONSTRAINTS, key, stored.revision);
  }
  if (stored && sameJson(stored.value, facts)) return true;
  return (await records.put(NAMESPACE_CONSTRAINTS, key, facts, { expected: stored?.revision })) !== undefined;
}

/** The winner of a race may have read the cluster before the loser did, so the loser reads the record and the cluster again. */
async function untilStored(attempt: () => Promise<boolean>): Promise<void> {
  await retryOnConflict(async () => (await attempt()) || new Conflict("a cluster's constraints keep changing"));
}
