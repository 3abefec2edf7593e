import { digest } from "../base/digest.ts";
import { truncate } from "../base/text.ts";
import { timestamp, type Instant } from "../base/time.ts";
import { PREFIX } from "../config/names.ts";
import type { RollbackStatus } from "../kinds/rollback/status.ts";
import { keyOf, serviceOf, type Run } from "../kinds/run.ts";
import type { Changed } from "./messages.ts";
import type { BusEvent, RunEventDetail } from "./ports.ts";
import type { RunEvent } from "./reconciler.ts";

export const EVENT_SOURCE = "podless";

const MAX_MESSAGE_CHARS = 2000;
/** On a run of any kind: the Git commit that it judges. */
const COMMIT_ANNOTATION = `${PREFIX}commit`;

/** `origin` makes the event's id unique within the run. The event is stored, so every delivery has the same id. */
export function busEvent(run: Run, event: RunEvent, now: Instant, origin: readonly (string | number)[]): BusEvent {
  const { cluster, namespace, kind, name } = keyOf(run.id);
  const { rollback }: RollbackStatus = run.status;
  const detail: RunEventDetail = {
    id: digest([run.id, ...origin]),
    runId: run.id,
    cluster,
    namespace,
    kind,
    name,
    phase: run.status.phase,
    message: truncate(event.message, MAX_MESSAGE_CHARS),
    reason: run.reason,
    noData: run.noData,
    time: timestamp(now),
    startedAt: timestamp(run.createdAt),
    service: serviceOf(run),
    serviceNamespace: run.subject?.namespace,
    commit: run.annotations?.[COMMIT_ANNOTATION] ?? run.subject?.commit ?? rollback?.revert?.commit,
    parent: run.parent,
    owner: run.owner,
    revision: run.revision,
    stopCause: run.stop?.cause,
    rollback,
    labels: run.labels ?? {},
    data: event.data,
  };
  return { detailType: `${kind} ${event.type}`, detail };
}

/** This differs from `podless`, so that the permission to publish changes does not allow publishing verdicts. */
export const CHANGE_SOURCE = "podless.cluster";
const DETAIL_TYPE = "Object Changed";

/** Its detail is the queue's message as it stands, so a rule only has to pass `$.detail` on. */
export function changeEvent(change: Changed): BusEvent {
  return { detailType: DETAIL_TYPE, detail: change };
}

/** The pattern of the rule that brings a reconciler the changes to objects of these kinds. */
export function changePattern(kinds: readonly string[]): {
  source: string[];
  detailType: string[];
  detail: Record<string, unknown>;
} {
  // Without `type`, a forwarder could put any other message on the queue.
  const detail = { type: ["changed"], object: { kind: [...new Set(kinds)] } };
  return { source: [CHANGE_SOURCE], detailType: [DETAIL_TYPE], detail };
}
