import { amountOf, isTenfold } from "./amounts.ts";
import type { Sizing } from "./records.ts";

/** `starved` is over ten times too small, and `unknown` has too little data. */
export type Fit = "starved" | "under" | "unset" | "ok" | "over" | "unknown";

/** How a request compares with the recommendation. Up to half as much again is headroom, and not waste. */
export function fitOf({ requested, recommended }: Sizing): Fit {
  if (recommended === undefined) return "unknown";
  const [theirs, ours] = [amountOf(requested ?? "0"), amountOf(recommended)];
  if (theirs === 0n) return "unset";
  if (theirs < ours) return isTenfold(theirs, ours) ? "starved" : "under";
  return 2n * theirs > 3n * ours ? "over" : "ok";
}
