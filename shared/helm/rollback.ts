import type { Cluster, KubernetesObject } from "../kubernetes/cluster.ts";
import { decodeRelease, UnreadableRelease } from "./payload.ts";
import { payloadOf, STORAGE, storageName, type Revision } from "./storage.ts";

export interface Rollback {
  /** The revision that was restored. */
  readonly to: number;
  /** The revision that was replaced, and whether Helm has it as failed. */
  readonly from: number;
  readonly failed: boolean;
}

type Stored = Pick<Revision, "driver" | "namespace" | "release" | "version">;

/** Says what a revision rolled back, if it is a rollback. Only its description tells, so this reads its payload. */
export async function fetchRollback(cluster: Cluster, revision: Stored): Promise<Rollback | undefined> {
  const from = revision.version - 1;
  const object = from > 0 ? await listOne(cluster, revision, false) : undefined;
  const to = object && restoredVersion(descriptionOf(object, revision));
  if (to === undefined) return undefined;
  const replaced = await listOne(cluster, { ...revision, version: from }, true);
  return { to, from, failed: replaced?.metadata.labels?.status === "failed" };
}

/** The revision that a rollback restored, by its description. */
export function restoredVersion(description = ""): number | undefined {
  return Number(/^Rollback to (\d+)$/.exec(description)?.[1]) || undefined;
}

/** It lists, so that it needs no other permission than finding the latest revision does. */
async function listOne(
  cluster: Cluster,
  revision: Stored,
  metadataOnly: boolean,
): Promise<KubernetesObject | undefined> {
  const { driver, namespace, release, version } = revision;
  const labelSelector = `owner=helm,name=${release},version=${version}`;
  for await (const object of cluster.list(STORAGE[driver], { namespace, labelSelector, metadataOnly }))
    if (object.metadata.name === storageName(revision)) return object;
  return undefined;
}

function descriptionOf(object: KubernetesObject, { driver }: Stored): string {
  try {
    return decodeRelease(payloadOf(object, driver)).description ?? "";
  } catch (error) {
    // A step that needs the payload reports this, and the others can still be run.
    if (error instanceof UnreadableRelease) return "";
    throw error;
  }
}
