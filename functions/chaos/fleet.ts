import type { Context } from "../../shared/engine/reconciler.ts";
import type { RecordType } from "../../shared/engine/records.ts";
import { drillKind, type Refusal } from "../../shared/kinds/drill.ts";
import type { RunId } from "../../shared/kinds/run-id.ts";
import { counted } from "../../shared/text.ts";
import { refusalsFor } from "./rules/wording.ts";

/** The drills that have been let in. Nobody gives a place back: it is free once its run has nothing left to do. */
export const FLEET: RecordType<{ readonly drills: readonly RunId[] }> = { name: "chaos-fleet" };

const KEY = { group: "fleet", name: "drills" };
const MOST_LOSSES = 5;

/** Takes one of the fleet's places for a drill, or says why there is none. Safe to repeat. */
export async function acquireSlot(id: RunId, context: Context): Promise<Refusal[]> {
  const { maxDrills } = context.config.chaos;
  for (let losses = 0; losses < MOST_LOSSES; losses++) {
    const stored = await context.records.get(FLEET, KEY);
    const admitted = stored?.value.drills ?? [];
    if (admitted.includes(id)) return [];
    const active: RunId[] = [];
    for (const other of admitted) if (await isActive(other, context)) active.push(other);
    if (active.length >= maxDrills)
      return refusalsFor("fleet", active, `the fleet is at its limit of ${counted(maxDrills, "drill")}: `);
    if (await context.records.put(FLEET, KEY, { drills: [...active, id] }, { expected: stored?.revision })) return [];
  }
  throw new Error("other drills keep taking the fleet's places");
}

async function isActive(id: RunId, { runs, now }: Context): Promise<boolean> {
  const run = await runs.get(drillKind, id);
  const progress = run?.status.progress;
  if (!run || !progress) return false;
  // After its verdict a drill may still be watching a node that is missing.
  return run.endedAt === undefined || (progress.stage === "recovering" && now() < Date.parse(progress.deadline));
}
