import { digest } from "../base/digest.ts";
import { truncateBytes } from "../base/json.ts";
import { timestamp, type Instant } from "../base/time.ts";
import { PREFIX } from "../config/names.ts";
import type { RollbackStatus } from "../kinds/rollback/status.ts";
import { isVerdict, keyOf, serviceOf, type Run } from "../kinds/run.ts";
import type { Changed } from "./messages.ts";
import type { BusEvent, RunEventDetail } from "./ports.ts";
import type { RunEvent } from "./reconciler.ts";

export const EVENT_SOURCE = "podless";

const MAX_MESSAGE_BYTES = 2000;
/** On a run of any kind: the Git commit that it judges. */
const COMMIT_ANNOTATION = `${PREFIX}commit`;

/**
 * An event as the outbox holds it, without what never changes in its run: a step may have a hundred events. `origin`
 * makes its id unique within the run. The id is stored, so every delivery has the same one.
 */
export function storedEvent(run: Run, event: RunEvent, now: Instant, origin: readonly (string | number)[]): BusEvent {
  const { rollback }: RollbackStatus = run.status;
  const detail: Partial<RunEventDetail> = {
    id: digest([run.id, ...origin]),
    phase: run.status.phase,
    message: truncateBytes(event.message, MAX_MESSAGE_BYTES),
    time: timestamp(now),
    stopCause: run.stop?.cause,
    rollback,
    data: event.data,
  };
  return { detailType: `${keyOf(run.id).kind} ${event.type}`, detail };
}

/** A stored event as it is published. Release 0.1.0 stored its events whole, and they pass through unchanged. */
export function busEvent(run: Run, { detailType, detail }: BusEvent): BusEvent {
  const { cluster, namespace, kind, name } = keyOf(run.id);
  const { id, phase, rollback }: Partial<RunEventDetail> = detail;
  const ofRun: Partial<RunEventDetail> = {
    id,
    runId: run.id,
    cluster,
    namespace,
    kind,
    name,
    phase,
    // The run may have ended since the event was stored.
    ...(isVerdict(phase) && { reason: run.reason, noData: run.noData }),
    startedAt: timestamp(run.createdAt),
    service: serviceOf(run),
    serviceNamespace: run.subject?.namespace,
    commit: run.annotations?.[COMMIT_ANNOTATION] ?? run.subject?.commit ?? rollback?.revert?.commit,
    parent: run.parent,
    owner: run.owner,
    revision: run.revision,
    labels: run.labels ?? {},
  };
  return { detailType, detail: { ...ofRun, ...detail } };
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
