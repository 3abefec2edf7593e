import type { Cluster, KubernetesObject } from "../../shared/cluster/cluster.ts";
import { listAcross } from "../../shared/cluster/discover.ts";
import { NAMESPACES, PRIORITY_CLASSES } from "../../shared/cluster/resources.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf, worksIn } from "../../shared/config/lookup.ts";
import { ENABLED_LABEL } from "../../shared/config/names.ts";
import { sameJson } from "../../shared/engine/advance.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { Stored } from "../../shared/engine/records.ts";
import { CONSTRAINT_RESOURCES, NO_CONSTRAINTS, withObject } from "../../shared/scaling/facts.ts";
import { CLUSTER_FACTS, NAMESPACE_CONSTRAINTS, soleKey, type NamespaceConstraints } from "../../shared/scaling/records.ts";
import { policyOf } from "../../shared/scaling/settings.ts";
import { MINUTE } from "../../shared/units/time.ts";
import { mapConcurrently } from "./side-by-side.ts";

/** Every fifth tick, though ticks come up to a minute late. The change feed does the rest. */
const RESYNC_AFTER = 4.5 * MINUTE;
const MOST_LOSSES = 5;

/** One cluster, and where its facts are kept. */
interface ConstraintsTarget {
  readonly cluster: Cluster;
  readonly settings: ClusterConfig;
  readonly context: Pick<Context, "records" | "now" | "signal">;
}

export async function isResyncDue(cluster: string, { records, now }: ConstraintsTarget["context"]): Promise<boolean> {
  const stored = await records.get(CLUSTER_FACTS, soleKey(cluster));
  return now() - (stored?.value.checkedAt ?? 0) >= RESYNC_AFTER;
}

/** Compares every fact with the cluster. A record is always read before the cluster, so none is set back. */
export async function resync(target: ConstraintsTarget): Promise<void> {
  const { cluster, settings, context } = target;
  const checkedAt = context.now();
  const stored = new Map<string, Stored<NamespaceConstraints>>();
  for await (const record of context.records.list(NAMESPACE_CONSTRAINTS, cluster.name)) stored.set(record.name, record);

  const names: string[] = [];
  const selection = { labelSelector: `${ENABLED_LABEL}=true`, metadataOnly: true };
  for await (const namespace of cluster.list(NAMESPACES, selection)) {
    if (isOurs(namespace, settings)) names.push(namespace.metadata.name);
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
    const facts = namespace && isOurs(namespace, settings) ? await fetchConstraints(cluster, [name]) : undefined;
    return store(name, stored, facts?.get(name), target);
  });
}

/** Only a resync vouches for the namespaces' facts, by giving `checkedAt`. */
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

/** The facts of these namespaces, found by listing in `scope`. */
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

function isOurs({ metadata: { name, labels } }: KubernetesObject, settings: ClusterConfig): boolean {
  return labels?.[ENABLED_LABEL] === "true" && name !== "kube-system" && worksIn(settings, name);
}

/** Whether the store now has these facts. */
async function store(
  name: string,
  stored: Stored<NamespaceConstraints> | undefined,
  facts: NamespaceConstraints | undefined,
  { cluster, context: { records } }: ConstraintsTarget,
): Promise<boolean> {
  const key = { group: cluster.name, name };
  // Facts that no record can hold must not keep every other namespace's from being checked.
  if (!facts || JSON.stringify(facts).length > 300_000) {
    return !stored || records.delete(NAMESPACE_CONSTRAINTS, key, stored.revision);
  }
  if (stored && sameJson(stored.value, facts)) return true;
  return (await records.put(NAMESPACE_CONSTRAINTS, key, facts, { expected: stored?.revision })) !== undefined;
}

/** The winner of a race may have read the cluster before the loser did, so the loser reads both again. */
async function untilStored(attempt: () => Promise<boolean>): Promise<void> {
  for (let losses = 0; losses < MOST_LOSSES; losses++) if (await attempt()) return;
  throw new Error(`lost ${MOST_LOSSES} writes of a cluster's facts in a row`);
}
