import * as z from "zod";
import { messageOf } from "../../shared/base/errors.ts";
import { DAY, millisecondsOf, MINUTE, timestamp, type Instant } from "../../shared/base/time.ts";
import { listOf } from "../../shared/base/validation.ts";
import type { FaultName, PoolRef, Refusal } from "../../shared/kinds/drill/status.ts";
import { NODES, POD_DISRUPTION_BUDGETS, PODS } from "../../shared/kubernetes/resources.ts";
import { checkCluster, coolDownEnd } from "./checks.ts";
import type { ChaosCluster } from "./context.ts";
import { checkGroup } from "./faults/fault.ts";
import { fetchGroups, type Group } from "./groups.ts";
import { readLease } from "./lock.ts";
import { budgetOf, type DisruptionBudget } from "./rules/budgets.ts";
import { ZONE_LABEL } from "./rules/nodes.ts";
import { podOf } from "./rules/pods.ts";
import {
  cronTimes,
  expectedDrills,
  firstMinute,
  HORIZON_DAYS,
  isDueAt,
  isOpenTest,
  minuteOf,
  scheduleSeed,
  type Schedule,
  type ScheduleSeed,
} from "./rules/schedule.ts";
import { weaknessesOf, type Replicas, type Weakness } from "./rules/weaknesses.ts";

export interface GroupPlan {
  readonly group: string;
  readonly fault: FaultName;
  /** One of these three says what its drills take. */
  readonly pool?: PoolRef;
  readonly workload?: string;
  readonly zone?: string;
  /** Its period, or its cron. */
  readonly period: string;
  /** The cron's. */
  readonly timeZone?: string;
  /** False for a Deckhouse NodeGroup whose own chaos is off. */
  readonly optedIn: boolean;
  /** Whether a drill would pass its checks now. */
  readonly ready: boolean;
  readonly refusals: readonly Refusal[];
  /** When the windows and the cool-down next allow a drill. */
  readonly nextChance?: string;
  /** The first minute from then on at which the group's schedule fires. */
  readonly nextRoll?: string;
  /** How many drills the schedule, the windows and the cool-down give in `FORECAST_DAYS`, if no check refuses any. */
  readonly expectedDrills?: number;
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
  // Groups often share a schedule, and a forecast reads every minute of four weeks.
  const forecasts = new Map<string, number>();

  const plans: GroupPlan[] = [];
  for (const group of await fetchGroups(target)) {
    const { name, target: taken, period, schedule } = group;
    const { pool, workload, zone }: Pick<GroupPlan, "pool" | "workload" | "zone"> = taken;
    const known = { group: name, fault: taken.fault, pool, workload, zone, period };
    if ("skipped" in schedule) {
      const optedIn = schedule.skipped.check !== "group";
      plans.push({ ...known, optedIn, ready: false, refusals: [schedule.skipped] });
      continue;
    }
    const refusals = [...common, ...(await groupRefusals(group, target))];
    const key = JSON.stringify(schedule);
    if (!forecasts.has(key))
      forecasts.set(key, expectedDrills(schedule, minuteOf(from), isOpen, millisecondsOf(chaos.coolDown)));
    plans.push({
      ...known,
      timeZone: schedule.cron?.timeZone,
      optedIn: true,
      ready: refusals.length === 0,
      refusals,
      nextChance: time(chance),
      nextRoll: time(nextRoll(schedule, scheduleSeed(context.config, cluster.name, name), from, isOpen)),
      expectedDrills: forecasts.get(key),
    });
  }
  return plans;
}

function nextRoll(
  { periodMs, cron }: Schedule,
  dice: ScheduleSeed,
  from: Instant,
  isOpen: (at: Instant) => boolean,
): Instant | undefined {
  if (periodMs) return firstMinute(from, (minute) => isDueAt(dice, periodMs, minute) && isOpen(minute));
  for (const time of cron ? cronTimes(cron, from - MINUTE, from + HORIZON_DAYS * DAY) : [])
    if (time >= from && isOpen(time)) return time;
  return undefined;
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

const probesSchema = z.object({ containers: listOf(z.object({ readinessProbe: z.unknown().optional() })) });

/** What would not survive a drill, of the Deployments, StatefulSets and Rollouts in every namespace. It only reads. */
export async function fetchWeaknesses({ cluster }: ChaosCluster): Promise<Weakness[]> {
  const byNode = new Map<string, string>();
  for await (const { metadata } of cluster.list(NODES, { metadataOnly: true })) {
    const zone = metadata.labels?.[ZONE_LABEL];
    if (zone) byNode.set(metadata.name, zone);
  }
  const budgets: DisruptionBudget[] = [];
  for await (const object of cluster.list(POD_DISRUPTION_BUDGETS)) budgets.push(budgetOf(object));

  const workloads = new Map<string, Replicas>();
  for await (const object of cluster.list(PODS)) {
    const { workload, namespace, labels, node, finished, terminating } = podOf(object);
    if (workload === undefined || finished || terminating) continue;
    const replicas = workloads.get(workload) ?? { workload, namespace, labels, nodes: [], hasReadinessProbe: true };
    replicas.nodes.push(node);
    replicas.hasReadinessProbe &&= probesSchema.parse(object.spec).containers.some((each) => each.readinessProbe);
    workloads.set(workload, replicas);
  }
  const zones = { byNode, count: new Set(byNode.values()).size };
  return [...workloads.values()]
    .sort((a, b) => (a.workload < b.workload ? -1 : 1))
    .flatMap((replicas) => weaknessesOf(replicas, budgets, zones));
}
