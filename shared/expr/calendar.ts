import { quoted } from "../base/text.ts";
import { SECOND, type Instant } from "../base/time.ts";
import { ConditionError } from "./errors.ts";
import { Time } from "./values.ts";

export const NANOSECONDS_PER_MILLISECOND = 1_000_000n;
/** A little inside what a Date can hold, which leaves room for a zone's offset. */
const FURTHEST = 8e15;

export function timeAt(instant: Instant, zone: Time["zone"] = 0): Time {
  return new Time(BigInt(Math.floor(inRange(instant))) * NANOSECONDS_PER_MILLISECOND, zone);
}

export function instantOf(time: Time): Instant {
  return inRange(Number(floorDivide(time.sinceEpoch, NANOSECONDS_PER_MILLISECOND)));
}

function inRange(instant: Instant): Instant {
  if (Math.abs(instant) <= FURTHEST) return instant;
  throw new ConditionError("the time is out of range");
}

export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  return dividend / divisor - (dividend % divisor < 0n ? 1n : 0n);
}

/** A Date whose UTC fields are what a clock in the time's own zone shows. */
export function wallClock(time: Time): Date {
  const instant = instantOf(time);
  return new Date(instant + offsetAt(instant, time.zone));
}

/** The time at which a clock in `zone` shows the UTC fields of `clock`. */
export function fromWallClock(clock: Date, zone: Time["zone"]): Time {
  const shown = clock.getTime();
  // The offset depends on the instant that is sought, so a first guess finds the side of any change of clocks.
  return timeAt(shown - offsetAt(shown - offsetAt(shown, zone), zone), zone);
}

function offsetAt(instant: Instant, zone: Time["zone"]): number {
  if (typeof zone === "number") return zone * SECOND;
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(offsetFormat(zone).format(instant)) ?? [];
  return (sign === "-" ? -SECOND : SECOND) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function offsetFormat(timeZone: string): Intl.DateTimeFormat {
  const unknown = new ConditionError(`unknown time zone ${quoted(timeZone)}`);
  // Intl also takes offsets, any letter case, and abbreviations such as PST, which Go does not.
  if (!/^(GMT|[A-Z][a-z]+(\/[A-Z][\w+-]*)+)$/.test(timeZone)) throw unknown;
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw unknown;
  }
}
