import { isClusterError, type Cluster, type KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { ANALYSIS_RUNS } from "../../../shared/cluster/resources.ts";
import { isObject } from "../../../shared/json.ts";
import { isVerdict } from "../../../shared/kinds/run.ts";
import type { Instant } from "../../../shared/units/time.ts";
import { ttlEnd } from "../rules/ttl.ts";
import { specOf } from "./adopt.ts";
import { readStatus } from "./object-status.ts";

export type ObjectVersion = Pick<KubernetesObject["metadata"], "namespace" | "name" | "uid" | "resourceVersion">;

export function versionOf({ metadata: { namespace, name, uid, resourceVersion } }: KubernetesObject): ObjectVersion {
  return { namespace, name, uid, resourceVersion };
}

/** Goes by the object as it now is, since its `ttlStrategy` may have been changed after the run ended. */
export function hasExpired(object: KubernetesObject, now: Instant): boolean {
  if (!isObject(object.spec) || object.spec.ttlStrategy === undefined) return false;
  const status = readStatus(object);
  return isVerdict(status.phase) && (ttlEnd(specOf(object), status) ?? Infinity) <= now;
}

/** Deletes an object only if it is still as it was judged. If it is not, the next resync judges it again. */
export async function deleteIfUnchanged(cluster: Cluster, { namespace, name, uid, resourceVersion }: ObjectVersion): Promise<void> {
  try {
    await cluster.delete(ANALYSIS_RUNS, { namespace, name }, { uid, resourceVersion });
  } catch (error) {
    if (!isClusterError(error, "Conflict")) throw error;
  }
}
