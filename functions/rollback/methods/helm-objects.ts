// Writes a release's objects as Helm would, under Helm's own field manager, so that its next upgrade meets no conflict.

import { isObject } from "../../../shared/base/json.ts";
import { Conflict, retryOnConflict } from "../../../shared/base/retry.ts";
import { redact } from "../../../shared/helm/manifest.ts";
import type { Cluster, KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { ClusterError, isClusterError } from "../../../shared/kubernetes/errors.ts";
import { describeTarget, pathOf } from "../../../shared/kubernetes/paths.ts";
import { responseError } from "../../../shared/kubernetes/response.ts";
import { RELEASE_ANNOTATION } from "../../../shared/workloads/live.ts";
import type { Change } from "../rules/changes.ts";
import { asApplied, helmManagerOf } from "../rules/field-managers.ts";
import { Refusal } from "./method.ts";

/** A crashing workload's status changes often, and each change loses a conditional write. */
const MAX_ATTEMPTS = 10;

export interface ReleaseWriter {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly release: string;
  /** The field manager for an object that does not say which Helm wrote it. */
  readonly manager: string;
}

/** Has the API server try a change without storing it. Throws if it would be refused. */
export async function checkChange(writer: ReleaseWriter, change: Change): Promise<void> {
  const live = await fetchOwn(writer, change);
  if (change.action === "delete") return;
  await serverSideApply(writer, change, live, "dry run").catch((error: unknown) => {
    // Until Helm 3's fields count as applied, the old ones stay beside the new, which alone can make an object invalid.
    const isUnconverted = live && asApplied(live, helmManagerOf(live) ?? writer.manager);
    if (!isUnconverted || !isClusterError(error, "Invalid") || /immutable|are forbidden|denied/.test(error.detail))
      throw error;
  });
}

/**
 * Makes one change. `isStillOurs` is asked after the object is read and before it is written on that version, so a
 * late step cannot write over a later upgrade. Says whether it was still ours.
 */
export function makeChange(
  writer: ReleaseWriter,
  change: Change,
  isStillOurs: () => Promise<boolean>,
): Promise<boolean> {
  const { cluster } = writer;
  const { action, resource } = change;
  return retryOnConflict(async () => {
    let live = await fetchOwn(writer, change);
    if (!(await isStillOurs())) return false;
    try {
      if (action === "delete") {
        const isKept = live?.metadata.annotations?.["helm.sh/resource-policy"] === "keep";
        if (live && !isKept) await cluster.delete(resource, live.metadata, live.metadata);
        return true;
      }
      const managedFields = live && asApplied(live, helmManagerOf(live) ?? writer.manager);
      if (live && managedFields)
        live = await cluster.patch(resource, live.metadata, {
          metadata: { resourceVersion: live.metadata.resourceVersion, managedFields },
        });
      await serverSideApply(writer, change, live);
      return true;
    } catch (error) {
      if (isClusterError(error, "Conflict")) return new Conflict(error);
      throw error;
    }
  }, MAX_ATTEMPTS);
}

/** Throws `Refusal` for an object of this name that is not the release's. */
async function fetchOwn(
  { cluster, namespace, release }: ReleaseWriter,
  { resource, object }: Change,
): Promise<KubernetesObject | undefined> {
  const live = await cluster.get(resource, { namespace, name: object.metadata.name });
  if (!live || live.metadata.annotations?.[RELEASE_ANNOTATION] === release) return live;
  throw new Refusal(`${describeTarget(resource, live.metadata)} exists, and does not belong to the release`);
}

async function serverSideApply(
  { cluster, namespace, release, manager }: ReleaseWriter,
  { resource, object }: Change,
  live: KubernetesObject | undefined,
  mode?: "dry run",
): Promise<void> {
  const { name, labels, annotations } = object.metadata;
  const metadata = {
    ...object.metadata,
    namespace,
    resourceVersion: mode ? undefined : live?.metadata.resourceVersion,
    labels: { ...(isObject(labels) && labels), "app.kubernetes.io/managed-by": "Helm" },
    annotations: { ...annotations, [RELEASE_ANNOTATION]: release, "meta.helm.sh/release-namespace": namespace },
  };
  const query = { fieldManager: (live && helmManagerOf(live)) ?? manager, force: "true", dryRun: mode && "All" };
  const response = await cluster.request({
    method: "PATCH",
    path: pathOf(cluster.name, resource, { namespace, name }, query),
    headers: { "content-type": "application/apply-patch+yaml" },
    body: JSON.stringify({ ...object, metadata }),
  });
  if (response.status < 300) return;
  const action = `apply ${describeTarget(resource, { namespace, name })}`;
  const { reason, detail } = responseError(cluster.name, action, response);
  throw new ClusterError(cluster.name, reason, redact(detail, object), { action });
}
