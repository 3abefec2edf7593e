import { amountOf, MEBI, MILLI, type Amount } from "../base/quantity.ts";
import { isTenfold, larger, optionalAmount, type ResourceName } from "./amounts.ts";
import type { Sizing } from "./records.ts";

/** `starved` is over ten times too small, and `unknown` has too little data. */
export type Fit = "starved" | "under" | "unset" | "ok" | "over" | "unknown";

/** A difference below this is never a finding. */
const NEGLIGIBLE: Readonly<Record<ResourceName, Amount>> = { cpu: 10n * MILLI, memory: 16n * MEBI };

/** Whether a request is over 5% short. The band is narrower than that of `isExcessive`, since too little does harm. */
export function isShort(resource: ResourceName, request: Amount, needed: Amount): boolean {
  return needed - request >= NEGLIGIBLE[resource] && 100n * needed > 105n * request;
}

/** Whether a request is over 20% more than is needed. */
export function isExcessive(resource: ResourceName, request: Amount, needed: Amount): boolean {
  return request - needed >= NEGLIGIBLE[resource] && 100n * request > 120n * needed;
}

/**
 * The least that a request may be lowered to. Memory must hold the peak. CPU keeps a third of it, so that on a busy
 * node a burst or a start-up, which a quantile does not see, takes at most three times as long.
 */
export function lowestSafe(resource: ResourceName, { recommended = "0", peak = "0" }: Sizing): Amount {
  return larger(amountOf(recommended), amountOf(peak) / (resource === "cpu" ? 3n : 1n));
}

/** How a request compares with the recommendation. */
export function fitOf(resource: ResourceName, sizing: Sizing): Fit {
  const [theirs, ours] = [amountOf(sizing.requested ?? "0"), optionalAmount(sizing.recommended)];
  if (ours === undefined) return "unknown";
  if (theirs === 0n) return "unset";
  if (isShort(resource, theirs, ours)) return isTenfold(theirs, ours) ? "starved" : "under";
  return isExcessive(resource, theirs, lowestSafe(resource, sizing)) ? "over" : "ok";
}
