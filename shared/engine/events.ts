import { digest } from "../digest.ts";
import { keyOf } from "../kinds/run-id.ts";
import type { Run } from "../kinds/run.ts";
import { truncate } from "../text.ts";
import { timestamp, type Instant } from "../units/time.ts";
import type { BusEvent, RunEventDetail } from "./ports.ts";
import type { RunEvent } from "./reconciler.ts";

export const EVENT_SOURCE = "podless";

const MAX_MESSAGE_CHARS = 2000;

/** `origin` tells this event from the run's others. The result is stored, so every delivery has the same id. */
export function busEvent(run: Run, event: RunEvent, now: Instant, origin: readonly (string | number)[]): BusEvent {
  const { cluster, namespace, kind, name } = keyOf(run.id);
  const detail: RunEventDetail = {
    id: digest([run.id, ...origin]),
    runId: run.id,
    cluster,
    namespace,
    kind,
    name,
    phase: run.status.phase,
    message: truncate(event.message, MAX_MESSAGE_CHARS),
    time: timestamp(now),
    parent: run.parent,
    owner: run.owner,
    revision: run.revision,
    labels: run.labels ?? {},
    data: event.data,
  };
  return { detailType: `${kind} ${event.type}`, detail };
}
