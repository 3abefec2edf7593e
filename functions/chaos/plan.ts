import { messageOf } from "../../shared/base/errors.ts";
import { timestamp, type Instant } from "../../shared/base/time.ts";
import type { PoolRef, Refusal } from "../../shared/kinds/drill/status.ts";
import { checkCluster, checkGroup, coolDownEnd } from "./checks.ts";
import type { ChaosCluster } from "./context.ts";
import { fetchGroups, type Group } from "./groups.ts";
import { readLease } from "./lock.ts";
import { firstMinute, isDueAt, isOpenTest, scheduleSeed } from "./rules/schedule.ts";

export interface GroupPlan {
  readonly group: string;
  readonly pool: PoolRef;
  readonly period: string;
  /** False for a Deckhouse NodeGroup whose own chaos is off. */
  readonly optedIn: boolean;
  /** Whether a drill would pass its checks now. */
  readonly ready: boolean;
  readonly refusals: readonly Refusal[];
  /** When the windows and the cool-down next allow a drill. */
  readonly nextChance?: string;
  /** The first minute from then on at which the group's random schedule fires. */
  readonly nextRoll?: string;
}

/** What a drill of each group would find now. It only reads. */
export async function fetchPlan(target: ChaosCluster): Promise<GroupPlan[]> {
  const { chaos, context, cluster } = target;
  const now = context.now();
  const common = await checkCluster(target, {});
  const from = Math.max(now, coolDownEnd(await readLease(cluster), chaos));
  const isOpen = isOpenTest(chaos);
  const chance = isOpen(from) ? from : firstMinute(from, isOpen);
  const time = (at: Instant | undefined): string | undefined => (at === undefined ? undefined : timestamp(at));

  const plans: GroupPlan[] = [];
  for (const group of await fetchGroups(target)) {
    const { name, pool, period, schedule } = group;
    if ("skipped" in schedule) {
      const optedIn = schedule.skipped.check !== "group";
      plans.push({ group: name, pool, period, optedIn, ready: false, refusals: [schedule.skipped] });
      continue;
    }
    const refusals = [...common, ...(await groupRefusals(group, target))];
    const dice = scheduleSeed(context.config, cluster.name, name);
    const roll = firstMinute(from, (minute) => isDueAt(dice, schedule.periodMs, minute) && isOpen(minute));
    plans.push({
      group: name,
      pool,
      period,
      optedIn: true,
      ready: refusals.length === 0,
      refusals,
      nextChance: time(chance),
      nextRoll: time(roll),
    });
  }
  return plans;
}

/** One group whose pool cannot be asked must not hide the others. */
async function groupRefusals(group: Group, target: ChaosCluster): Promise<Refusal[]> {
  try {
    const found = await checkGroup(group, target, { seed: group.name });
    return Array.isArray(found) ? found : [];
  } catch (error) {
    return [{ check: "group", message: `it could not be checked: ${messageOf(error)}` }];
  }
}
