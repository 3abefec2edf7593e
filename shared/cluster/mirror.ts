import type { Context } from "../engine/reconciler.ts";
import type { Kind } from "../kinds/kind.ts";
import { keyOf } from "../kinds/run-id.ts";
import type { Run, RunStatus } from "../kinds/run.ts";
import { patchWithRetry, type PatchResult } from "./amend.ts";
import { isClusterError, type KubernetesObject, type Resource } from "./cluster.ts";

/**
 * Brings the object that a run stands for up to date, with the merge patch that `patchFor` makes.
 *
 * The run is read after the object, and the patch is conditional on the object. So a mirror that is late either
 * sees the newer run or loses to the one that wrote it, and the object never goes backwards.
 */
export async function mirrorRun<Spec, Status extends RunStatus>(
  context: Pick<Context, "cluster" | "runs">,
  kind: Kind<Spec, Status>,
  { id, source }: Pick<Run, "id" | "source">,
  resource: Resource,
  patchFor: (latest: Run<Spec, Status>, object: KubernetesObject) => object | undefined,
): Promise<PatchResult> {
  if (!source) return { outcome: "gone" };
  try {
    return await patchWithRetry(await context.cluster(keyOf(id).cluster), resource, source, async (object) => {
      const latest = await context.runs.get(kind, id);
      return latest && patchFor(latest, object);
    });
  } catch (error) {
    // Removing a CRD removes its objects.
    if (isClusterError(error, "NotServed")) return { outcome: "gone" };
    throw error;
  }
}
