import { isDeepStrictEqual } from "node:util";
import { isObject } from "../base/json.ts";
import { Conflict, retryOnConflict } from "../base/retry.ts";
import type { Cluster, KubernetesObject, ObjectName, Resource } from "./cluster.ts";
import { ifServed, isClusterError } from "./errors.ts";

export type PatchResult =
  /** The object does not exist, or has a different UID. */
  | { readonly outcome: "gone" }
  | { readonly outcome: "unchanged"; readonly object: KubernetesObject }
  | { readonly outcome: "patched"; readonly object: KubernetesObject; readonly before: KubernetesObject };

/** Whether a merge patch would change anything. A resync asks this of each object that it lists. */
export function wouldChange(object: KubernetesObject, patch: object): boolean {
  return !isDeepStrictEqual(applyMergePatch(object, JSON.parse(JSON.stringify(patch))), object);
}

/**
 * Reads an object, and applies the merge patch that `patchFor` returns, with a `resourceVersion` precondition. It
 * starts again after a conflict. A patch that is `undefined` or changes nothing is not sent. The first try takes the
 * object to be `known`, if that is given, and saves the read.
 */
export function patchWithRetry(
  cluster: Cluster,
  resource: Resource,
  { namespace, name, uid }: ObjectName & { readonly uid: string },
  patchFor: (object: KubernetesObject) => object | undefined | Promise<object | undefined>,
  known?: KubernetesObject,
): Promise<PatchResult> {
  return retryOnConflict(async (): Promise<PatchResult | Conflict> => {
    const before = known ?? (await ifServed(cluster.get(resource, { namespace, name })));
    known = undefined;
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
      if (isClusterError(error, "Conflict")) return new Conflict(error);
      throw error;
    }
  });
}

/** What a JSON merge patch (RFC 7386) makes of a value. As in JSON, a field that is `undefined` is not there. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const result = new Map(isObject(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, applyMergePatch(result.get(key), value));
  }
  return Object.fromEntries(result);
}

/** Returns the merge patch that turns `current` into exactly `wanted`, with null for each field to remove. */
export function replacementPatch(current: unknown, wanted: unknown): unknown {
  if (!isObject(current) || !isObject(wanted)) return wanted;
  const [had, wants] = [new Map(Object.entries(current)), new Map(Object.entries(wanted))];
  const keys = [...new Set([...had.keys(), ...wants.keys()])];
  return Object.fromEntries(keys.map((key) => [key, replacementPatch(had.get(key), wants.get(key)) ?? null]));
}
