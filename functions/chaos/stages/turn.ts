import type { ChaosConfig } from "../../../shared/config/chaos.ts";
import type { Context } from "../../../shared/engine/reconciler.ts";
import {
  drillKind,
  type Drill,
  type DrillStatus,
  type DrillVerdict,
  type DrillProgress,
  type Victim,
} from "../../../shared/kinds/drill.ts";
import { pauseRefusals } from "../checks/cluster.ts";
import { readLease } from "../lease.ts";
import type { ChaosCluster } from "../site.ts";
import { calledOff } from "./moves.ts";

/** What one step works with. */
export interface Look {
  readonly run: Drill;
  /** The run's, with whatever this step has changed so far. */
  readonly status: DrillStatus;
  readonly context: Context;
  readonly chaos: ChaosConfig;
  /** The drill's name on the lock and on its cordon. */
  readonly holder: string;
  /** Connecting can fail, and a deadline or a stop must be heeded all the same. */
  readonly target: () => Promise<ChaosCluster>;
}

/** A step of a drill that has chosen its victim. */
export interface Turn<Stage extends DrillProgress["stage"] = DrillProgress["stage"]> extends Look {
  readonly victim: Victim;
  readonly progress: DrillProgress & { readonly stage: Stage };
}

/** Whether the intent that this step read still stands. Ask it last before an effect, since the step may have stalled. */
export async function intentStands({ run, progress, context }: Turn): Promise<boolean> {
  const stored = await context.runs.get(drillKind, run.id);
  return (
    stored?.status.progress?.stage === progress.stage &&
    stored.stop === undefined &&
    stored.endedAt === undefined &&
    context.now() < Date.parse(progress.deadline)
  );
}

/** Why a person wants the drill to go no further, if one does. */
export async function objection({ target, holder, chaos }: Turn): Promise<DrillVerdict | undefined> {
  if (chaos.dryRun) return calledOff("the configuration no longer allows real drills");
  const lease = await readLease((await target()).cluster);
  const [paused] = pauseRefusals(lease);
  if (paused) return calledOff(paused.message);
  return lease.holder === holder ? undefined : calledOff("someone has released its lock");
}

/** The last look before anything is done to a node. */
export async function mayAct(turn: Turn): Promise<boolean> {
  return !(await objection(turn)) && intentStands(turn);
}
