import * as z from "zod";
import { refuse } from "../../base/errors.ts";
import { parse, suggestion } from "../../base/validation.ts";
import { dnsLabel } from "../../config/names.ts";
import type { Kind } from "../kind.ts";
import type { Run, RunId, RunStatus } from "../run.ts";

/** An event as the bus delivers it. Its other fields are kept, since a webhook's body is the whole event. */
export const deliveredEventSchema = z.looseObject({
  "detail-type": z.string(),
  detail: z.looseObject({ id: z.string() }),
});

export type DeliveredEvent = z.output<typeof deliveredEventSchema>;

export interface NotificationSpec {
  /** A name under `notifications`. The run holds nothing else of the target, whose address may be a credential. */
  readonly target: string;
  /** Absent for a test, which is all that a request can start. */
  readonly event?: DeliveredEvent;
  /** Whether the event is a pass that follows a failure. */
  readonly recovered?: true;
  /** The notification of that failure, which must go out first. */
  readonly after?: RunId;
}

export interface NotificationStatus extends RunStatus {
  readonly state?: "Retrying" | "Delivered" | "Skipped" | "Undelivered";
  /** How many attempts have failed. */
  readonly failures?: number;
}

export type Notification = Run<NotificationSpec, NotificationStatus>;

const requestSchema = z.strictObject({ target: dnsLabel });

/** The delivery of one event to one target. It is named after the target, and has no cluster. */
export const notificationKind: Kind<NotificationSpec, NotificationStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "Notification",
  scope: "cluster",
  clusterOptional: true,
  pending: { phase: "Pending" },
  accept(value, request) {
    const spec = parse(requestSchema, value, ["spec"]);
    const targets = request?.config.notifications ?? [];
    if (request && !targets.some(({ name }) => name === spec.target))
      refuse([], `the configuration has no notification target "${spec.target}".${suggestion(spec.target, targets)}`);
    return { spec };
  },
};
