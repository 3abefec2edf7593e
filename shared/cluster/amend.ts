import { isDeepStrictEqual } from "node:util";
import { isClusterError, type Cluster, type KubernetesObject, type ObjectName, type Resource } from "./cluster.ts";
import { applyMergePatch } from "./merge-patch.ts";

const MAX_ATTEMPTS = 5;

export type PatchResult =
  /** There is no such object, or only a namesake. */
  | { readonly outcome: "gone" }
  | { readonly outcome: "unchanged"; readonly object: KubernetesObject }
  | { readonly outcome: "patched"; readonly object: KubernetesObject; readonly before: KubernetesObject };

/** Whether a merge patch would change anything. A resync asks this of each object that it lists. */
export function wouldChange(object: KubernetesObject, patch: object): boolean {
  return !isDeepStrictEqual(applyMergePatch(object, JSON.parse(JSON.stringify(patch))), object);
}

/**
 * Reads an object, and applies the merge patch that `patchFor` makes of it, on the condition that nobody has changed
 * it since. If somebody has, it starts over. A patch that is `undefined` or changes nothing is not sent.
 */
export async function patchWithRetry(
  cluster: Cluster,
  resource: Resource,
  { namespace, name, uid }: ObjectName & { readonly uid: string },
  patchFor: (object: KubernetesObject) => object | undefined | Promise<object | undefined>,
): Promise<PatchResult> {
  for (let tries = 1; ; tries++) {
    const before = await cluster.get(resource, { namespace, name });
    if (before?.metadata.uid !== uid) return { outcome: "gone" };
    const patch = await patchFor(before);
    if (!patch || !wouldChange(before, patch)) return { outcome: "unchanged", object: before };

    const metadata = {
      ...("metadata" in patch && (patch.metadata as object)),
      resourceVersion: before.metadata.resourceVersion,
    };
    try {
      return {
        outcome: "patched",
        before,
        object: await cluster.patch(resource, { namespace, name }, { ...patch, metadata }),
      };
    } catch (error) {
      if (isClusterError(error, "NotFound")) return { outcome: "gone" };
      if (!isClusterError(error, "Conflict") || tries >= MAX_ATTEMPTS) throw error;
    }
  }
}
