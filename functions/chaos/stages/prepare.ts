import { NODES } from "../../../shared/cluster/resources.ts";
import type { DrillStatus, Refusal } from "../../../shared/kinds/drill.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import { MINUTE } from "../../../shared/units/time.ts";
import { checkCluster, checkGroup, findGroup } from "../checks/checks.ts";
import { leaseRefusals } from "../checks/cluster.ts";
import { cordon } from "../cordon.ts";
import { evictAll } from "../evict.ts";
import { acquireSlot } from "../fleet.ts";
import { guardHasPassed } from "../guard.ts";
import { changeLease } from "../lease.ts";
import { nodeOf } from "../rules/nodes.ts";
import { refusalsFor } from "../rules/wording.ts";
import { enter, INTENT_LASTS, noted, refuse, wait } from "./moves.ts";
import { intentStands, mayAct, type Look, type Turn } from "./turn.ts";

/** Time for a round of guards that is under way to end, and for a whole one after it. */
export function guardsTake({ status, chaos }: Look): number {
  return (status.guard ? 2 * millisecondsOf(chaos.guardTimeout) : 0) + 3 * MINUTE;
}

/** Takes a place in the fleet, and then the cluster's lock. */
export async function lock(turn: Turn): Promise<DrillStatus> {
  const { run, context, chaos, holder, victim } = turn;
  const noPlace = await acquireSlot(run.id, context);
  if (noPlace.length > 0) return refuse(turn, noPlace);

  const lease = await changeLease((await turn.target()).cluster, context.now(), async (found) => {
    if (found.holder !== undefined || leaseRefusals(found, chaos, context.now()).length > 0) return undefined;
    // Asked after the Lease is read, so that a stalled step cannot take the lock for a drill that has ended.
    return (await intentStands(turn))
      ? { holder, victim: victim.node.name, victimUid: victim.node.uid, holderEnded: null }
      : undefined;
  });
  const refusals = leaseRefusals(lease, chaos, context.now(), holder);
  if (refusals.length > 0) return refuse(turn, refusals);
  if (lease.holder !== holder) return wait(turn, "the lock has not been taken");
  const locked = noted(turn, "Locked", "no other drill can start in this cluster");
  return turn.status.guard
    ? enter(locked, { stage: "guarding" }, guardsTake(turn))
    : enter(locked, { stage: "cordoning" }, INTENT_LASTS);
}

export function awaitFirstGuard(turn: Turn): DrillStatus {
  if (!guardHasPassed(turn.status)) return wait(turn, "the guard has not passed yet");
  return enter(noted(turn, "GuardPassed", "before the drill"), { stage: "cordoning" }, INTENT_LASTS);
}

/** Repeats every check, and cordons the victim. */
export async function cordonVictim(turn: Turn): Promise<DrillStatus> {
  const { victim, holder, chaos } = turn;
  const { cluster } = await turn.target();
  const object = await cluster.get(NODES, victim.node);
  // An earlier try may have got through.
  if (!object || nodeOf(object).takenBy !== holder) {
    const refusals = await repeatChecks(turn);
    if (refusals.length > 0) return refuse(turn, refusals);
    if (!(await cordon(cluster, victim.node, holder, () => mayAct(turn))))
      return wait(turn, "the node has not been cordoned");
  }
  return enter(
    noted(turn, "Cordoned", `node ${victim.node.name}`),
    { stage: "draining" },
    millisecondsOf(chaos.drainTimeout),
  );
}

async function repeatChecks({ run, context, holder, victim, target: connect }: Turn): Promise<Refusal[]> {
  const target = await connect();
  const group = await findGroup(run.spec.group, target);
  if (Array.isArray(group)) return group;
  const refusals = await checkCluster(target, { holder, runs: context.runs, parent: run.parent });
  if (refusals.length > 0) return refusals;
  const found = await checkGroup(group, target, { seed: run.id, only: victim.node.uid });
  if (Array.isArray(found)) return found;
  // The API server knows of more than budgets, such as a webhook that forbids evictions.
  return refusalsFor("budget", await evictAll(target.cluster, found.pods, { dryRun: true }));
}
