import { isObject } from "../../../shared/base/json.ts";
import { OWN_NAMESPACE } from "../../../shared/config/names.ts";
import type { Cluster, KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { MUTATING_WEBHOOKS, NAMESPACES, PRIORITY_CLASSES } from "../../../shared/kubernetes/resources.ts";
import { INSTALLATION_LABEL, type ClusterInstallation, type ClusterManifest } from "./manifest.ts";
import { manifestsFor, TYPES, type Part } from "./manifests.ts";

/** How what is in a cluster differs from what the configuration asks for. */
export interface Drift {
  readonly present: number;
  readonly missing: readonly ClusterManifest[];
  readonly outdated: readonly ClusterManifest[];
  /** What has this installation's label, and is no longer asked for. */
  readonly leftOver: readonly KubernetesObject[];
  /** What would be left over, but that another installation may be using. */
  readonly shared: readonly KubernetesObject[];
  /** The namespaces that do not exist, for which applying the manifests again would not help. */
  readonly absentNamespaces: readonly string[];
}

export function driftOf(cluster: Cluster, installation: ClusterInstallation, part: Part): Promise<Drift> {
  const wanted = manifestsFor(installation, [part]).filter(({ metadata }) => metadata.labels);
  return driftFrom(wanted, cluster, installation, part);
}

/** With nothing `wanted`, all that the installation has in the cluster is left over. */
export async function driftFrom(
  wanted: readonly ClusterManifest[],
  cluster: Cluster,
  installation: ClusterInstallation,
  part: Part,
): Promise<Drift> {
  const { instanceId } = installation.config;
  const stored = new Map<string, KubernetesObject>();
  for (const type of TYPES[part]) {
    for await (const object of cluster.list(type, { labelSelector: `${INSTALLATION_LABEL}=${instanceId}` }))
      stored.set(nameOf(object), object);
  }

  const missing = [];
  for (const one of wanted.filter((each) => !stored.has(nameOf(each)))) {
    // A PriorityClass has the name that the user chose. If someone else has made it, it is used and stays theirs.
    if (!isPriorityClass(one) || !(await cluster.get(PRIORITY_CLASSES, one.metadata))) missing.push(one);
  }
  const absentNamespaces = [];
  for (const name of new Set(missing.flatMap(({ metadata }) => metadata.namespace ?? []))) {
    if (name !== OWN_NAMESPACE && !(await cluster.get(NAMESPACES, { name }))) absentNamespaces.push(name);
  }
  const names = new Set(wanted.map(nameOf));
  const unwanted = [...stored.values()].filter((object) => !names.has(nameOf(object)));
  const isClassShared = unwanted.some(isPriorityClass) && (await doesAnotherSizePods(cluster, instanceId));
  const shared = isClassShared ? unwanted.filter(isPriorityClass) : [];
  return {
    present: stored.size,
    missing,
    absentNamespaces,
    outdated: wanted.filter((one) => stored.has(nameOf(one)) && !satisfies(stored.get(nameOf(one)), one, installation)),
    leftOver: unwanted.filter((object) => !shared.includes(object)),
    shared,
  };
}

function isPriorityClass({ kind }: ClusterManifest): boolean {
  return kind === PRIORITY_CLASSES.kind;
}

/** A pod that is given a class which does not exist is refused. */
async function doesAnotherSizePods(cluster: Cluster, instanceId: string): Promise<boolean> {
  const labelSelector = `${INSTALLATION_LABEL},${INSTALLATION_LABEL}!=${instanceId}`;
  const first = await cluster.list(MUTATING_WEBHOOKS, { labelSelector })[Symbol.asyncIterator]().next();
  return first.done !== true;
}

export function nameOf({ kind, metadata: { name, namespace } }: ClusterManifest): string {
  return `${kind} ${namespace === undefined ? "" : `${namespace}/`}${name}`;
}

/** These narrow what a rule or a webhook covers, so one that is stored but no longer wanted is a difference. */
const NARROWING = ["resourceNames", "matchLabels", "matchExpressions", "matchConditions"];

/** The API server adds defaults, so a stored object may have more fields than were printed, but not longer lists. */
function satisfies(stored: unknown, wanted: unknown, installation: ClusterInstallation): boolean {
  if (Array.isArray(wanted)) {
    const sameLength = Array.isArray(stored) && stored.length === wanted.length;
    return sameLength && wanted.every((item, index) => satisfies(stored[index], item, installation));
  }
  if (!isObject(wanted)) return stored === wanted;
  if (!isObject(stored) || NARROWING.some((key) => key in stored && !(key in wanted))) return false;
  const selectors = "clientConfig" in wanted && { namespaceSelector: {}, objectSelector: {} };
  return Object.entries({ ...selectors, ...wanted }).every(([key, value]) =>
    // `doctor` does not know by which address the cluster reaches the API. It knows the token only with a stack.
    key === "url" && installation.hooks?.url === ""
      ? String(stored.url).includes(installation.hooks.token)
      : satisfies(stored[key], value, installation),
  );
}
