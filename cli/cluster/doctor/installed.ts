import { isObject } from "../../../shared/base/json.ts";
import { OWN_NAMESPACE } from "../../../shared/config/names.ts";
import { applyRbacCommand, bulletList } from "../../../shared/controller/doctor/check.ts";
import type { CheckResult } from "../../../shared/engine/reconciler.ts";
import type { Cluster, KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { NAMESPACES } from "../../../shared/kubernetes/resources.ts";
import { INSTALLATION_LABEL, type ClusterInstallation, type ClusterManifest } from "../manifests/manifest.ts";
import { manifestsFor, TYPES, type Part } from "../manifests/manifests.ts";

/** How what is in a cluster differs from what `podless manifests` would print now. */
interface Drift {
  readonly present: number;
  readonly missing: readonly ClusterManifest[];
  readonly outdated: readonly ClusterManifest[];
  /** `kubectl apply` removes nothing, so a capability that was switched off leaves these behind. */
  readonly leftOver: readonly ClusterManifest[];
  /** The namespaces that do not exist, for which applying the manifests again would not help. */
  readonly absentNamespaces: readonly string[];
}

export async function driftOf(cluster: Cluster, installation: ClusterInstallation, part: Part): Promise<Drift> {
  const labelSelector = `${INSTALLATION_LABEL}=${installation.config.instanceId}`;
  const stored = new Map<string, KubernetesObject>();
  for (const type of TYPES[part]) {
    for await (const object of cluster.list(type, { labelSelector })) stored.set(nameOf(object), object);
  }
  const wanted = manifestsFor(installation, [part]).filter(({ metadata }) => metadata.labels);
  const names = new Set(wanted.map(nameOf));
  const missing = wanted.filter((one) => !stored.has(nameOf(one)));
  const absentNamespaces = [];
  for (const name of new Set(missing.flatMap(({ metadata }) => metadata.namespace ?? []))) {
    if (name !== OWN_NAMESPACE && !(await cluster.get(NAMESPACES, { name }))) absentNamespaces.push(name);
  }
  return {
    present: stored.size,
    missing,
    absentNamespaces,
    outdated: wanted.filter((one) => stored.has(nameOf(one)) && !satisfies(stored.get(nameOf(one)), one, installation)),
    leftOver: [...stored].flatMap(([name, object]) => (names.has(name) ? [] : [object])),
  };
}

export function rbacFindings(cluster: string, drift: Drift): CheckResult[] {
  const check = "rbac";
  const findings: CheckResult[] = [];
  if (drift.absentNamespaces.length > 0) {
    const message = `these namespaces do not exist:${bulletList(drift.absentNamespaces)}`;
    findings.push({ check, outcome: "failed", message, remedy: "Create them, or take them out of the configuration." });
  }
  const lines = [...said(drift.missing, "is missing"), ...said(drift.outdated, "is out of date")];
  if (lines.length > 0) {
    const message = drift.present === 0 ? "the RBAC has not been applied" : `the RBAC differs:${bulletList(lines)}`;
    findings.push({ check, outcome: "failed", message, remedy: `Run: ${applyRbacCommand(cluster)}` });
  }
  findings.push(...leftOverFindings(check, drift.leftOver));
  return findings.length > 0
    ? findings
    : [{ check, outcome: "ok", message: "the RBAC is what the configuration asks for" }];
}

/** A webhook that is missing or wrong only makes a change wait for the resync, or leaves a pod as it is. */
export function webhookFindings(cluster: string, { present, missing, outdated, leftOver }: Drift): CheckResult[] {
  const check = "webhooks";
  const lines = [...said(missing, "is missing"), ...said(outdated, "is out of date, or has another token")];
  if (lines.length === 0 && leftOver.length === 0) {
    return present === 0 ? [] : [{ check, outcome: "ok", message: "the webhooks are what the configuration asks for" }];
  }
  const message = `changes may wait for the next minute's resync:${bulletList(lines)}`;
  const remedy = `Run: podless manifests ${cluster} --only webhooks --url URL | kubectl apply -f -`;
  return [
    ...(lines.length > 0 ? [{ check, outcome: "warning", message, remedy } as const] : []),
    ...leftOverFindings(check, leftOver),
  ];
}

function leftOverFindings(check: string, leftOver: readonly ClusterManifest[]): CheckResult[] {
  if (leftOver.length === 0) return [];
  const commands = leftOver.map(({ kind, metadata: { name, namespace } }) => {
    // Anyone who may make a Role can give it our label and any name, and this line is made to be pasted.
    const quoted = /^\w[\w.:-]*$/.test(name) ? name : `-- '${name.replaceAll("'", "'\\''")}'`;
    return `kubectl delete ${namespace === undefined ? "" : `-n ${namespace} `}${kind.toLowerCase()} ${quoted}`;
  });
  const message = `the configuration no longer asks for ${leftOver.length} of the objects that were applied`;
  return [{ check, outcome: "failed", message, remedy: `Remove them:${bulletList(commands)}` }];
}

function said(objects: readonly ClusterManifest[], what: string): string[] {
  return objects.map((object) => `${nameOf(object)} ${what}`);
}

function nameOf({ kind, metadata: { name, namespace } }: ClusterManifest): string {
  return `${kind} ${namespace === undefined ? "" : `${namespace}/`}${name}`;
}

/** The API server adds defaults, so a stored object may have more fields than were printed, but not longer lists. */
function satisfies(stored: unknown, wanted: unknown, installation: ClusterInstallation): boolean {
  if (Array.isArray(wanted)) {
    const sameLength = Array.isArray(stored) && stored.length === wanted.length;
    return sameLength && wanted.every((item, index) => satisfies(stored[index], item, installation));
  }
  if (!isObject(wanted)) return stored === wanted;
  return (
    isObject(stored) &&
    Object.entries(wanted).every(([key, value]) =>
      // The cluster may know the API by another address than we do. The token is known only with a stack.
      key === "url"
        ? String(stored.url).includes(installation.hooks?.token ?? "")
        : satisfies(stored[key], value, installation),
    )
  );
}
