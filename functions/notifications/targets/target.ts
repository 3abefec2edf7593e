import type { Instant } from "../../../shared/base/time.ts";
import type { SecretValue } from "../../../shared/config/notifications.ts";
import type { WireResponse } from "../../../shared/egress/http.ts";
import { retryAfter } from "../../../shared/egress/request.ts";
import type { DeliveredEvent } from "../../../shared/kinds/notification/kind.ts";
import type { News } from "../rules/match.ts";
import type { Notice } from "../rules/notice.ts";

/** What is to be delivered. */
export interface Outgoing {
  /** The same on every attempt. */
  readonly id: string;
  readonly event: DeliveredEvent;
  /** Absent for a test. */
  readonly news?: News;
  readonly notice: Notice;
}

export interface Receipt {
  /** What was done, or why nothing was. */
  readonly message: string;
  readonly skipped?: boolean;
}

export interface TargetRequest {
  readonly method?: "GET" | "POST" | "PATCH";
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** JSON. */
  readonly body?: string;
}

/** What a target may use for one delivery. */
export interface TargetContext {
  readonly now: () => Instant;
  readonly signal: AbortSignal;
  readonly instanceId: string;
  /** Looks a value up. From then on it is masked in whatever this delivery throws. */
  readonly reveal: (value: SecretValue) => Promise<string>;
  /** Returns a reply of any status. It follows no redirect, which would take the message somewhere unconfigured. */
  readonly request: (request: TargetRequest) => Promise<WireResponse>;
}

/** Any other error is retried with the usual back-off. */
export class DeliveryError extends Error {
  override readonly name = "DeliveryError";
  /** Whether trying again cannot help. */
  readonly permanent: boolean;
  readonly retryAfterMs?: number;

  constructor(message: string, { permanent = false, retryAfterMs }: { permanent?: boolean; retryAfterMs?: number }) {
    super(message);
    this.permanent = permanent;
    this.retryAfterMs = retryAfterMs;
  }
}

/** Throws the service's own answer, unless it is a success. */
export function checkReply(service: string, reply: WireResponse, now: Instant): void {
  const { status, body } = reply;
  if (status >= 200 && status < 300) return;
  throw new DeliveryError(`${service} answered ${status}${body.trim() && `: ${body}`}`, {
    permanent: status < 500 && status !== 408 && status !== 429,
    // A Retry-After counts whatever the status is.
    retryAfterMs: retryAfter({ ...reply, status: status === 429 ? status : 503 }, now),
  });
}
