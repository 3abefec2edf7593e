import { HOUR, SECOND, type Instant } from "../units/time.ts";
import type { WireResponse } from "./message.ts";

const HEADERS = ["retry-after", "ratelimit-reset", "x-ratelimit-reset", "x-rate-limit-reset"];
/** A server's mistake must not park a release for days. */
const MAX_WAIT = HOUR;
/** Some servers give the seconds that are left, and others the time. No wait is as long as a time is large. */
const MIN_EPOCH_SECONDS = 1e9;

/** How long a reply asks us to wait, in milliseconds, if it says. */
export function retryAfter({ status, headers }: WireResponse, now: Instant): number | undefined {
  // The reset headers come with every reply of some servers, so they mean "wait" only with a 429.
  const names = status === 429 ? HEADERS : status === 503 ? ["retry-after"] : [];
  const wait = names.map((name) => waitOf(headers[name], now)).find((milliseconds) => !Number.isNaN(milliseconds));
  return wait === undefined ? undefined : Math.min(Math.max(wait, 0), MAX_WAIT);
}

function waitOf(header: unknown, now: Instant): number {
  if (typeof header !== "string") return NaN;
  if (!/^\d+(\.\d+)?$/.test(header)) return /\d:\d\d/.test(header) ? Date.parse(header) - now : NaN;
  const amount = Number(header);
  if (amount >= MIN_EPOCH_SECONDS * SECOND) return amount - now;
  return amount >= MIN_EPOCH_SECONDS ? amount * SECOND - now : amount * SECOND;
}
