import { parseCron } from "../../../shared/base/cron.ts";
import { digest } from "../../../shared/base/digest.ts";
import {
  DAY,
  HOUR,
  InvalidDuration,
  kubernetesTimestamp,
  millisecondsOf,
  MINUTE,
  timestamp,
  type Instant,
} from "../../../shared/base/time.ts";
import { WEEKDAYS, type ChaosConfig } from "../../../shared/config/chaos.ts";
import type { Config } from "../../../shared/config/config.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import type { Refusal } from "../../../shared/kinds/drill/status.ts";

const HEX_DIGITS = 12;
export const HORIZON_DAYS = 120;
/** Whole weeks, so that each weekday counts equally. */
export const FORECAST_DAYS = 28;
const MAX_CLOCK_CHANGE = 2 * HOUR;
const MAX_ZONE_OFFSET = 14 * HOUR;
/** Every zone's offset, and so every change of one, is a multiple of this. */
const QUARTER_HOUR = 15 * MINUTE;

/** The inputs of a group's random schedule, other than the minute. */
export type ScheduleSeed = readonly [seed: string, cluster: string, group: string];

export function scheduleSeed(config: Config, cluster: string, group: string): ScheduleSeed {
  return [clusterConfig(config, cluster)?.chaos?.seed ?? config.instanceId, cluster, group];
}

/** True for one minute in each period, on average. It uses a hash, so a repeated tick gets the same answer. */
export function isDueAt(dice: ScheduleSeed, periodMs: number, minute: Instant): boolean {
  return Number.parseInt(digest([...dice, minute], HEX_DIGITS), 16) / 16 ** HEX_DIGITS < MINUTE / periodMs;
}

export function minuteOf(at: Instant): Instant {
  return Math.floor(at / MINUTE) * MINUTE;
}

/** When a group's drills come up by themselves. With neither field, they never do. */
export interface Schedule {
  /** The mean time between random drills. */
  readonly periodMs?: number;
  readonly cron?: { readonly text: string; readonly timeZone: string };
}

export function readPeriod(text: string): Schedule | { skipped: Refusal } {
  if (text === "never") return {};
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

/**
 * The times of a cron after `after`, up to and including `until`. Each time of the wall clock fires once. One that the
 * clocks repeat fires the first time round, and one that they skip fires as they jump.
 */
export function* cronTimes(
  { text, timeZone }: NonNullable<Schedule["cron"]>,
  after: Instant,
  until: Instant,
): Generator<Instant, undefined> {
  const [cron, local] = [parseCron(text), wallClock(timeZone)];
  let [minute, wall] = [minuteOf(after), local(minuteOf(after))];
  // In a repeated hour, the clocks have already been further on than they are now.
  for (let back = MINUTE; back <= MAX_CLOCK_CHANGE; back += MINUTE) wall = Math.max(wall, local(minute - back));
  for (;;) {
    const wanted = cron.nextRun(new Date(wall))?.getTime() ?? Infinity;
    minute = Math.max(minute, wanted - MAX_ZONE_OFFSET);
    while (minute <= until && local(minute) < wanted) minute += MINUTE;
    if (minute > until) return;
    yield minute;
    wall = local(minute);
  }
}

/** How many drills to expect in the `FORECAST_DAYS` from a minute on, given the windows and the cool-down. */
export function expectedDrills(
  { periodMs, cron }: Schedule,
  from: Instant,
  isOpen: (at: Instant) => boolean,
  coolDownMs: number,
): number {
  const until = from + FORECAST_DAYS * DAY;
  const times = new Set(cron ? cronTimes(cron, from - MINUTE, until) : []);
  const chances: number[] = [];
  let [total, cooling] = [0, 0];
  for (let minute = from; minute < until; minute += MINUTE) {
    const due = periodMs ? MINUTE / periodMs : Number(times.has(minute));
    const chance = due > 0 && isOpen(minute) ? due * (1 - cooling) : 0;
    total += chance;
    cooling += chance - (chances[chances.length - Math.ceil(coolDownMs / MINUTE)] ?? 0);
    chances.push(chance);
  }
  return Math.round(total * 10) / 10;
}

type Calendar = Pick<ChaosConfig, "windows" | "excludeDates" | "timeZone">;
type DrillWindow = NonNullable<Calendar["windows"]>[number];

const ALWAYS: DrillWindow = { from: "00:00", to: "24:00" };

/** Why no drill may begin at this time, with the next chance. */
export function windowRefusal(calendar: Calendar, at: Instant): Refusal | undefined {
  const isOpen = isOpenTest(calendar);
  if (isOpen(at)) return undefined;
  const cause = isOpenTest({ ...calendar, excludeDates: [] })(at) ? "the date is excluded" : "no window is open";
  const next = firstMinute(at, isOpen);
  const chance =
    next === undefined
      ? `there is no chance within ${HORIZON_DAYS} days`
      : `the next chance is ${formatLocalTime(calendar, next)}`;
  return { check: "window", message: `${cause}; ${chance}` };
}

/** The first whole minute from `from` on that passes the test, within the horizon. */
export function firstMinute(from: Instant, test: (minute: Instant) => boolean): Instant | undefined {
  for (let minute = minuteOf(from + MINUTE - 1); minute < from + HORIZON_DAYS * DAY; minute += MINUTE)
    if (test(minute)) return minute;
  return undefined;
}

/** A test of whether a drill may begin. An excluded date is read in the zone of the window that would be open. */
export function isOpenTest({ windows = [ALWAYS], excludeDates, timeZone = "UTC" }: Calendar): (at: Instant) => boolean {
  const excluded = excludeDates.map((entry) => (typeof entry === "string" ? { from: entry, to: entry } : entry));
  const tests = windows.map((window) => {
    const local = wallClock(window.timeZone ?? timeZone);
    const [from, to] = [sinceMidnight(window.from), sinceMidnight(window.to)];
    return (at: Instant): boolean => {
      const wall = local(at);
      // A window that passes midnight belongs to the day on which it opened.
      const opened = wall - ((wall - from) % DAY);
      if (wall - opened >= (to > from ? to - from : to - from + DAY)) return false;
      const day = new Date(opened).getUTCDay();
      if (window.days && !window.days.some((name) => WEEKDAYS.indexOf(name) === day)) return false;
      const date = timestamp(wall).slice(0, 10);
      return !excluded.some((range) => range.from <= date && date <= range.to);
    };
  });
  return (at) => tests.some((test) => test(at));
}

/** As in `Thu 2030-01-03 10:00 Europe/Berlin`, in the zone that the configuration thinks in. */
export function formatLocalTime({ windows, timeZone }: Calendar, at: Instant): string {
  const zone = windows?.[0]?.timeZone ?? timeZone ?? "UTC";
  const wall = wallClock(zone)(at);
  const [weekday = ""] = WEEKDAYS.slice(new Date(wall).getUTCDay());
  return `${weekday} ${kubernetesTimestamp(wall).slice(0, 16).replace("T", " ")} ${zone}`;
}

function sinceMidnight(time: string): number {
  const [hours = 0, minutes = 0] = time.split(":").map(Number);
  return (hours * 60 + minutes) * MINUTE;
}

/** Shifts an instant so that its UTC fields read as the zone's clocks do. */
function wallClock(timeZone: string): (at: Instant) => number {
  // A formatter is slow to make, and most configurations need none.
  if (timeZone === "UTC") return (at) => at;
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  let known = { quarter: NaN, offset: 0 };
  return (at) => {
    const quarter = Math.floor(at / QUARTER_HOUR);
    if (quarter !== known.quarter) {
      const [, sign, size = "00:00"] = /GMT([+-])(\d\d:\d\d)/.exec(format.format(at)) ?? [];
      known = { quarter, offset: (sign === "-" ? -1 : 1) * sinceMidnight(size) };
    }
    return at + known.offset;
  };
}
