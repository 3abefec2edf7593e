import type { BusEvent } from "../engine/ports.ts";
import type { Changed } from "../engine/messages.ts";

/** Not `podless`, so that the right to announce changes is no right to announce verdicts. */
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
