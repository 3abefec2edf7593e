import { formatDuration, MINUTE, timestamp } from "../../shared/base/time.ts";
import type { ClusterTick } from "../../shared/engine/messages.ts";
import type { Context, RunRequests } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec } from "../../shared/kinds/drill/kind.ts";
import { NONE, runId } from "../../shared/kinds/run.ts";
import type { ChaosCluster } from "./context.ts";
import { takesNodes } from "./definition.ts";
import { fetchGroups } from "./groups.ts";
import { liftAbandonedCordons } from "./lock.ts";
import { cronTimes, isDueAt, minuteOf, scheduleSeed, windowRefusal } from "./rules/schedule.ts";
import { isListingTime, listWorkloads } from "./tally.ts";

/** After an outage, a queue of old ticks must not become a burst of drills. */
const MAX_TICK_DELAY = 5 * MINUTE;

/** Starts the drills that are due, lifts any cordon whose drill has died, and once a day lists the workloads. */
export async function* discover(tick: ClusterTick, target: ChaosCluster, context: Context): RunRequests<DrillSpec> {
  yield* dueDrills(tick, target);
  const { cluster, chaos } = target;
  if (!chaos.dryRun && takesNodes(chaos))
    for (const node of await liftAbandonedCordons(cluster, context))
      context.log.warn(`uncordoned node ${node}, whose drill is no longer running`, { cluster: cluster.name });
  if (isListingTime(minuteOf(Date.parse(tick.scheduledTime)))) await listWorkloads(cluster.name, context);
}

/** The drill makes the checks, so this reads no node or pod. */
async function* dueDrills({ scheduledTime }: ClusterTick, target: ChaosCluster): RunRequests<DrillSpec> {
  const { log, now, config } = target.context;
  const cluster = target.cluster.name;
  const minute = minuteOf(Date.parse(scheduledTime));
  if (now() - minute > MAX_TICK_DELAY) {
    log.warn(`skipped the tick of ${scheduledTime}, which came ${formatDuration(now() - minute)} late`, { cluster });
    return;
  }
  for (const { name, schedule } of await fetchGroups(target)) {
    if ("skipped" in schedule) {
      if (schedule.skipped.check === "period")
        log.warn(`skipped group "${name}": ${schedule.skipped.message}`, { cluster });
      continue;
    }
    const { cron, periodMs } = schedule;
    // A cron's time is still found by the next few ticks, in case its own was lost. They start the same run.
    const times = cron ? [...cronTimes(cron, now() - MAX_TICK_DELAY, minute)] : [];
    const due = periodMs && isDueAt(scheduleSeed(config, cluster, name), periodMs, minute) ? minute : times.at(-1);
    if (due === undefined) continue;
    const closed = windowRefusal(target.chaos, due);
    if (closed) {
      if (due === minute) log.info(`skipped group "${name}": ${closed.message}`, { cluster });
      continue;
    }
    const occasion = `${timestamp(due).slice(0, 16).replace(/[-:]/g, "")}Z`;
    const id = runId({ cluster, namespace: NONE, kind: drillKind.name, name, occasion });
    const owner = { kind: "NodeGroup", name };
    yield { action: "start", run: { id, spec: { group: name }, startedBy: "the schedule", owner } };
  }
}
