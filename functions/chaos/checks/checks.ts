import { InvalidInput } from "../../../shared/errors.ts";
import type { Refusal } from "../../../shared/kinds/drill.ts";
import { suggestion } from "../../../shared/parse.ts";
import { fetchGroups, type Group } from "../groups.ts";
import { guardAnalyses } from "../guard-analyses.ts";
import { readLease } from "../lease.ts";
import { windowRefusal } from "../rules/windows.ts";
import type { ChaosCluster } from "../site.ts";
import { pickCandidate, type VictimCandidate } from "./candidates.ts";
import { activityRefusals, leaseRefusals, type Requester } from "./cluster.ts";
import { fetchGroupState, groupStateRefusals } from "./survey.ts";

/** A group that has opted in, or why there is none of this name. */
export async function findGroup(name: string, target: ChaosCluster): Promise<Group | Refusal[]> {
  const groups = await fetchGroups(target);
  const group = groups.find((candidate) => candidate.name === name);
  if (group) return "skipped" in group.schedule ? [group.schedule.skipped] : group;
  const hint = suggestion(
    name,
    groups.map((candidate) => candidate.name),
  );
  return [{ check: "group", message: `no group "${name}" has opted in.${hint}` }];
}

/** The checks that are the same for every group. */
export async function checkCluster(target: ChaosCluster, requester: Requester): Promise<Refusal[]> {
  const now = target.context.now();
  const closed = windowRefusal(target.chaos, now);
  return [
    ...(closed ? [closed] : []),
    ...leaseRefusals(await readLease(target.cluster), target.chaos, now, requester.holder),
    ...(await activityRefusals(target, requester)),
  ];
}

interface VictimChoice {
  /** Makes the choice among the nodes that can be taken. */
  readonly seed: string;
  /** The UID of the only node to consider, when the checks are repeated. */
  readonly only?: string;
}

/** The checks of one group, which end in a node that can be taken. */
export async function checkGroup(
  group: Group,
  target: ChaosCluster,
  { seed, only }: VictimChoice,
): Promise<(VictimCandidate & { readonly groupSize: number }) | Refusal[]> {
  const state = await fetchGroupState(group.pool, target);
  const refusals = [...groupStateRefusals(state), ...(await guardRefusals(group, target))];
  if (refusals.length > 0) return refusals;
  const members = state.members.filter(({ node }) => only === undefined || node.uid === only);
  if (members.length === 0) return [{ check: "whole", message: "the chosen node has left the group" }];
  const picked = await pickCandidate(members, seed, target);
  return Array.isArray(picked) ? picked : { ...picked, groupSize: state.members.length };
}

async function guardRefusals({ guard }: Group, target: ChaosCluster): Promise<Refusal[]> {
  try {
    await guardAnalyses(guard, target);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return [{ check: "guard", message: error.message }];
  }
}
