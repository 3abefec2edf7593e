import { formatDuration, MINUTE, timestamp } from "../../shared/base/time.ts";
import type { ClusterTick } from "../../shared/engine/messages.ts";
import type { RunRequests } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec } from "../../shared/kinds/drill/kind.ts";
import { NONE, runId } from "../../shared/kinds/run.ts";
import type { ChaosCluster } from "./context.ts";
import { fetchGroups } from "./groups.ts";
import { isDueAt, minuteOf, scheduleSeed, windowRefusal } from "./rules/schedule.ts";

/** After an outage, a queue of old ticks must not become a burst of drills. */
const MAX_TICK_DELAY = 5 * MINUTE;

/** Starts a drill for each group that is due. The drill makes the checks, so a tick reads no node or pod. */
export async function* discover({ scheduledTime }: ClusterTick, target: ChaosCluster): RunRequests<DrillSpec> {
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
    if (!isDueAt(scheduleSeed(config, cluster, name), schedule.periodMs, minute)) continue;
    const closed = windowRefusal(target.chaos, minute);
    if (closed) {
      log.info(`skipped group "${name}": ${closed.message}`, { cluster });
      continue;
    }
    const occasion = `${timestamp(minute).slice(0, 16).replace(/[-:]/g, "")}Z`;
    const id = runId({ cluster, namespace: NONE, kind: drillKind.name, name, occasion });
    const owner = { kind: "NodeGroup", name };
    yield { action: "start", run: { id, spec: { group: name }, startedBy: "the schedule", owner } };
  }
}
