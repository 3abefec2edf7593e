import { quoted } from "../../base/text.ts";
import { InvalidDuration, parseDuration } from "../../base/time.ts";
import { floorDivide, NANOSECONDS_PER_MILLISECOND, timeAt, wallClock } from "../calendar.ts";
import { order } from "../compare.ts";
import { parseTime } from "../date-layout.ts";
import { ConditionError } from "../errors.ts";
import type { CostBudget } from "../limits.ts";
import { calculate } from "../operators.ts";
import { BOOL, DURATION, FLOAT, INT, INT64, TIME } from "../types.ts";
import { asText, Duration, expected, Int64, Time, type Value } from "../values.ts";
import { anything, takes, text, type Builtin, type Parameter } from "./builtin.ts";

const SECOND = 1000n * NANOSECONDS_PER_MILLISECOND;
/** Go rounds times from the start of year 1. */
const YEAR_ONE = -62_135_596_800n * SECOND;
const MAX_TEXT_CHARS = 100;
const STEPS_TO_PARSE = 200;
const STEPS_IN_A_NAMED_ZONE = 10_000;
const USUAL_LAYOUTS = [
  "2006-01-02T15:04:05Z07:00",
  "2006-01-02",
  "2006-01-02 15:04:05",
  "15:04:05",
  "02 Jan 06 15:04 MST",
  "Monday, 02-Jan-06 15:04:05 MST",
  "Mon, 02 Jan 2006 15:04:05 MST",
];

const time: Parameter = (type) => type.kind === "time.Time";
const duration: Parameter = (type) => type.kind === "time.Duration";

function asTime(value: Value | undefined): Time {
  return value instanceof Time ? value : expected("time.Time", value);
}

function asDuration(value: Value | undefined): Duration {
  return value instanceof Duration ? value : expected("time.Duration", value);
}

function shortText(value: Value | undefined): string {
  const written = asText(value);
  if (written.length > MAX_TEXT_CHARS)
    throw new ConditionError(`${quoted(written)} is too long for a date or duration`);
  return written;
}

function durationOf(written: string): Duration {
  try {
    const milliseconds = parseDuration(written);
    const whole = Math.trunc(milliseconds);
    return new Duration(BigInt(whole) * NANOSECONDS_PER_MILLISECOND + BigInt(Math.round((milliseconds - whole) * 1e6)));
  } catch (error) {
    throw error instanceof InvalidDuration ? new ConditionError(`${error.message}: ${error.advice}`) : error;
  }
}

function date([written, layout, zoneName = "UTC"]: readonly Value[], budget: CostBudget): Time {
  const zone = ["", "UTC", "Local"].includes(asText(zoneName)) ? 0 : shortText(zoneName);
  if (zone !== 0) budget.spend(STEPS_IN_A_NAMED_ZONE);
  for (const candidate of layout === undefined ? USUAL_LAYOUTS : [shortText(layout)]) {
    budget.spend(STEPS_TO_PARSE);
    const parsed = parseTime(shortText(written), candidate, zone);
    if (parsed) return parsed;
  }
  const wanted = layout === undefined ? "such as 2026-01-31T12:00:00Z" : `in the layout ${quoted(asText(layout))}`;
  throw new ConditionError(`invalid date ${quoted(asText(written))}: expected one ${wanted}`);
}

export const TIMES: Record<string, Builtin> = {
  now: { check: takes([], TIME), run: (_, { now }) => timeAt(now) },
  duration: {
    check: takes([text], DURATION),
    run: ([written], { budget }) => {
      budget.spend(STEPS_TO_PARSE / 10);
      return durationOf(shortText(written));
    },
  },
  date: {
    check: takes([anything, anything, anything], TIME, { optional: 2 }),
    run: (args, { budget }) => date(args, budget),
  },
};

function clockField(read: (clock: Date) => number): Builtin {
  return {
    check: takes([time], INT),
    run: ([self], { budget }) => {
      budget.spend(typeof asTime(self).zone === "string" ? STEPS_IN_A_NAMED_ZONE : 1);
      return BigInt(read(wallClock(asTime(self))));
    },
  };
}

function sinceEpoch(unit: bigint): Builtin {
  return { check: takes([time], INT64), run: ([self]) => new Int64(floorDivide(asTime(self).sinceEpoch, unit)) };
}

function comparison(holds: (ordering: number) => boolean): Builtin {
  return {
    check: takes([time, time], BOOL),
    run: ([self, other], { budget }) => holds(order(asTime(self), asTime(other), budget)),
  };
}

function rounding({ nearest }: { nearest: boolean }): Builtin {
  return {
    check: takes([time, duration], TIME),
    run: ([self, step]) => {
      const [start, unit] = [asTime(self), asDuration(step).nanoseconds];
      if (unit <= 0n) return start;
      const steps = floorDivide(start.sinceEpoch - YEAR_ONE + (nearest ? unit / 2n : 0n), unit);
      return new Time(YEAR_ONE + steps * unit, start.zone);
    },
  };
}

function lengthIn(unit: bigint): Builtin {
  return {
    check: takes([duration], FLOAT),
    run: ([self]) => {
      const { nanoseconds } = asDuration(self);
      return Number(nanoseconds / unit) + Number(nanoseconds % unit) / Number(unit);
    },
  };
}

/** The methods of times and durations. The receiver is passed as the first argument. */
export const METHODS: Record<string, Builtin> = {
  Year: clockField((clock) => clock.getUTCFullYear()),
  Day: clockField((clock) => clock.getUTCDate()),
  Hour: clockField((clock) => clock.getUTCHours()),
  Minute: clockField((clock) => clock.getUTCMinutes()),
  Second: clockField((clock) => clock.getUTCSeconds()),
  Unix: sinceEpoch(SECOND),
  UnixMilli: sinceEpoch(NANOSECONDS_PER_MILLISECOND),
  UnixNano: sinceEpoch(1n),
  UTC: { check: takes([time], TIME), run: ([self]) => new Time(asTime(self).sinceEpoch) },
  Add: { check: takes([time, duration], TIME), run: ([self, by]) => calculate("+", asTime(self), asDuration(by)) },
  Sub: { check: takes([time, time], DURATION), run: ([self, other]) => calculate("-", asTime(self), asTime(other)) },
  Before: comparison((ordering) => ordering < 0),
  After: comparison((ordering) => ordering > 0),
  Equal: comparison((ordering) => ordering === 0),
  Truncate: rounding({ nearest: false }),
  Round: rounding({ nearest: true }),
  Hours: lengthIn(3600n * SECOND),
  Minutes: lengthIn(60n * SECOND),
  Seconds: lengthIn(SECOND),
  Milliseconds: {
    check: takes([duration], INT64),
    run: ([self]) => new Int64(asDuration(self).nanoseconds / NANOSECONDS_PER_MILLISECOND),
  },
};
