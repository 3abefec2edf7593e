import type { Config } from "../../../shared/config/config.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import { digest } from "../../../shared/digest.ts";
import type { Refusal } from "../../../shared/kinds/drill.ts";
import { InvalidDuration, millisecondsOf } from "../../../shared/units/duration.ts";
import { MINUTE, type Instant } from "../../../shared/units/time.ts";

const HEX_DIGITS = 12;

/** All that a roll depends on, but for the minute. */
export type ScheduleSeed = readonly [seed: string, cluster: string, group: string];

export function scheduleSeed(config: Config, cluster: string, group: string): ScheduleSeed {
  return [clusterConfig(config, cluster)?.chaos?.seed ?? config.instanceId, cluster, group];
}

/** True for one minute in each period, on average. It is no random draw, so a repeated tick gets the same answer. */
export function isDueAt(dice: ScheduleSeed, periodMs: number, minute: Instant): boolean {
  return Number.parseInt(digest([...dice, minute], HEX_DIGITS), 16) / 16 ** HEX_DIGITS < MINUTE / periodMs;
}

export function minuteOf(at: Instant): Instant {
  return Math.floor(at / MINUTE) * MINUTE;
}

export function readPeriod(text: string): { periodMs: number } | { skipped: Refusal } {
  const skipped = (why: string): { skipped: Refusal } => ({
    skipped: { check: "period", message: `its period ${why}` },
  });
  try {
    const periodMs = millisecondsOf(text);
    return periodMs < MINUTE ? skipped(`${JSON.stringify(text)} is under a minute`) : { periodMs };
  } catch (error) {
    if (!(error instanceof InvalidDuration)) throw error;
    // The usual advice for a bare number is seconds, which no period can be.
    return skipped(/^\d+$/.test(text) ? `"${text}" has no unit. Did you mean "${text}h"?` : error.advice);
  }
}
