import type { Context } from "../engine/reconciler.ts";
import type { Kind } from "../kinds/kind.ts";
import { keyOf, type Run, type RunStatus } from "../kinds/run.ts";
import type { KubernetesObject, Resource } from "../kubernetes/cluster.ts";
import { patchWithRetry, type PatchResult } from "../kubernetes/patch.ts";

/**
 * Updates the object that a run stands for, with the merge patch that `patchFor` returns. The run is read after the
 * object, and the patch is conditional on the object's version. So a late mirror either sees the newer run or gets a
 * conflict, and the object never goes back to an older status.
 */
export async function mirrorRun<Spec, Status extends RunStatus>(
  context: Pick<Context, "cluster" | "runs">,
  kind: Kind<Spec, Status>,
  { id, source }: Pick<Run, "id" | "source">,
  resource: Resource,
  patchFor: (latest: Run<Spec, Status>, object: KubernetesObject) => object | undefined | Promise<object | undefined>,
): Promise<PatchResult> {
  if (!source) return { outcome: "gone" };
  return patchWithRetry(await context.cluster(keyOf(id).cluster), resource, source, async (object) => {
    const latest = await context.runs.get(kind, id);
    return latest && patchFor(latest, object);
  });
}
