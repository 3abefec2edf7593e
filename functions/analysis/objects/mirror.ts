import { mirrorRun } from "../../../shared/cluster/mirror.ts";
import { ANALYSIS_RUNS } from "../../../shared/cluster/resources.ts";
import type { Context } from "../../../shared/engine/reconciler.ts";
import { analysisRunKind, type AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { notifyOwner, isOwnerNotified } from "./announce.ts";
import { statusPatch } from "./object-status.ts";
import { isOurs } from "./ours.ts";

/** Puts the run's status on its object, and passes on whatever is news. */
export async function mirror(run: AnalysisRun, context: Context): Promise<void> {
  const mirrored = await mirrorRun(context, analysisRunKind, run, ANALYSIS_RUNS, (latest, object) =>
    isOurs(object, context.config) ? statusPatch(latest.status, object) : undefined,
  );
  if (mirrored.outcome === "gone" || !isOurs(mirrored.object, context.config)) return;
  if (!isOwnerNotified(mirrored.object)) await notifyOwner(mirrored.object, context);
}
