import type { DrillStatus, MovedPod, Refusal } from "../../../shared/kinds/drill.ts";
import { counted } from "../../../shared/text.ts";
import { checkCluster, checkGroup, findGroup } from "../checks/checks.ts";
import type { Pod } from "../rules/pods.ts";
import { conclude, enter, INTENT_LASTS, noted, recorded, refused } from "./moves.ts";
import type { Look } from "./turn.ts";

/** Makes every check and records a victim. It only reads, so a refusal or a dry run has nothing to undo. */
export async function choose(look: Look): Promise<DrillStatus> {
  const { run, context, chaos } = look;
  const target = await look.target();
  const refuse = (refusals: readonly Refusal[]): DrillStatus =>
    conclude(recorded(look, { refusals }), refused(refusals));

  const group = await findGroup(run.spec.group, target);
  if (Array.isArray(group)) return refuse(group);
  const refusals = await checkCluster(target, { runs: context.runs, parent: run.parent });
  if (refusals.length > 0) return refuse(refusals);
  const found = await checkGroup(group, target, { seed: run.id });
  if (Array.isArray(found)) return refuse(found);

  const { node, machine, pods, groupSize } = found;
  const victim = {
    pool: group.pool,
    node: { name: node.name, uid: node.uid },
    machine: { name: machine.name, uid: machine.uid },
    groupSize,
  };
  const chosen = noted(
    recorded(look, { victim }),
    "Chosen",
    `node ${node.name}, one of ${groupSize}, with ${counted(pods.length, "pod")} to move`,
  );
  if (chaos.dryRun || run.spec.dryRun) {
    const message = `dry run: every check passed, and node ${node.name} would have been drained and removed`;
    return conclude(recorded(chosen, { pods: pods.map(recordOf) }), {
      phase: "Inconclusive",
      outcome: "DryRun",
      message,
    });
  }
  const guard = group.guard.length > 0 ? { templates: group.guard, rounds: 0, runs: [] } : undefined;
  return enter(recorded(chosen, { guard }), { stage: "locking" }, INTENT_LASTS);
}

export function recordOf({ namespace, name, uid }: Pod): MovedPod {
  return { namespace, name, uid };
}
