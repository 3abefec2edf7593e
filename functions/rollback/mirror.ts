import { recordEvent } from "../../shared/controller/kubernetes-events.ts";
import { skipAndLog } from "../../shared/controller/discovery.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { RollbackRun } from "../../shared/kinds/rollback/kind.ts";
import { keyOf } from "../../shared/kinds/run.ts";

/** Leaves an Event where `kubectl describe` shows it, for whoever wonders where their release went. */
export async function mirror(
  { id, status: { progress, rollback }, endedAt }: RollbackRun,
  context: Context,
): Promise<void> {
  const about = progress?.plan.object;
  // Argo CD's and Flux's own namespaces are not ours to write Events in.
  if (
    !rollback ||
    endedAt === undefined ||
    about?.namespace !== keyOf(id).namespace ||
    progress?.plan.from.type === "app"
  )
    return;
  const reason = rollback.outcome === "RolledBack" ? "RolledBack" : `Rollback${rollback.outcome}`;
  const event = { about, type: "Warning", reason, message: rollback.message, at: endedAt, occasion: id } as const;
  await recordEvent(await context.cluster(), event).catch(skipAndLog(context));
}
