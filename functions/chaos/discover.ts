import type { ClusterTick } from "../../shared/engine/messages.ts";
import type { Wanted } from "../../shared/engine/reconciler.ts";
import { drillKind, type DrillSpec } from "../../shared/kinds/drill.ts";
import { NONE, runId } from "../../shared/kinds/run-id.ts";
import { formatDuration } from "../../shared/units/duration.ts";
import { MINUTE, timestamp } from "../../shared/units/time.ts";
import { groupsOf } from "./groups.ts";
import { comesUp, diceOf, minuteOf } from "./rules/roll.ts";
import { windowRefusal } from "./rules/windows.ts";
import type { Site } from "./site.ts";

/** After an outage, a queue of old ticks must not become a burst of drills. */
const LATEST_TICK = 5 * MINUTE;

/** Starts a drill for each group whose roll comes up. The drill makes the checks, so a tick reads no node or pod. */
export async function* discover({ scheduledTime }: ClusterTick, site: Site): AsyncIterable<Wanted<DrillSpec>> {
  const { log, now, config } = site.context;
  const cluster = site.cluster.name;
  const minute = minuteOf(Date.parse(scheduledTime));
  if (now() - minute > LATEST_TICK) {
    log.warn(`skipped the tick of ${scheduledTime}, which came ${formatDuration(now() - minute)} late`, { cluster });
    return;
  }
  for (const { name, schedule } of await groupsOf(site)) {
    if ("skipped" in schedule) {
      if (schedule.skipped.check === "period")
        log.warn(`skipped group "${name}": ${schedule.skipped.message}`, { cluster });
      continue;
    }
    if (!comesUp(diceOf(config, cluster, name), schedule.periodMs, minute)) continue;
    const closed = windowRefusal(site.chaos, minute);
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
