import * as z from "zod";

/** Milliseconds since the epoch. */
export type Instant = number;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** RFC 3339 in UTC, with milliseconds. Our own statuses use this, so that short intervals do not drift. */
export function timestamp(at: Instant): string {
  return new Date(at).toISOString();
}

/** RFC 3339 in whole seconds, as Kubernetes stores a time. */
export function kubernetesTimestamp(at: Instant): string {
  return timestamp(at).replace(/\.\d+Z$/, "Z");
}

/** The earliest of the instants that are given, if any is. */
export function earliest(instants: readonly (Instant | undefined)[]): Instant | undefined {
  const given = instants.filter((at) => at !== undefined);
  return given.length > 0 ? Math.min(...given) : undefined;
}

const UNITS = new Map([
  ["ns", 1e-6],
  ["us", 1e-3],
  ["µs", 1e-3],
  ["μs", 1e-3],
  ["ms", 1],
  ["s", SECOND],
  ["m", MINUTE],
  ["h", HOUR],
]);
const UNITS_WITH_DAYS = new Map([...UNITS, ["d", DAY]]);
/** Go keeps a duration in 63 bits of nanoseconds. */
const MAX_DURATION = 2 ** 63 / 1e6;

/** Its message is Go's, which Argo's messages quote. `advice` is for our own. */
export class InvalidDuration extends Error {
  override readonly name = "InvalidDuration";
  readonly advice: string;

  constructor(goMessage: string, advice: string) {
    super(`time: ${goMessage}`);
    this.advice = advice;
  }
}

/** Milliseconds, from a Go duration such as `1h30m`. Go has no days, so only our own flags and keys allow them. */
export function parseDuration(text: string, { days = false } = {}): number {
  const quoted = JSON.stringify(text);
  const invalid = (): InvalidDuration =>
    new InvalidDuration(`invalid duration ${quoted}`, `${quoted} is not a duration, such as "30s" or "1h30m"`);

  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0;
  if (unsigned === "") throw invalid();

  let total = 0;
  for (const [whole, number = "", unit = ""] of unsigned.matchAll(/(\d*\.?\d*)([^\d.]*)/gy)) {
    if (whole === "") break;
    if (!/\d/.test(number)) throw invalid();
    if (unit === "") {
      throw new InvalidDuration(
        `missing unit in duration ${quoted}`,
        `${quoted} has no unit. Did you mean "${text}s"?`,
      );
    }
    const scale = (days ? UNITS_WITH_DAYS : UNITS).get(unit);
    if (scale === undefined) {
      const hint =
        unit === "d" ? `Did you mean "${Number(number) * 24}h"?` : `Use ms, s, m${days ? ", h or d" : " or h"}.`;
      const named = JSON.stringify(unit);
      throw new InvalidDuration(
        `unknown unit ${named} in duration ${quoted}`,
        `${quoted} has the unknown unit ${named}. ${hint}`,
      );
    }
    total += Number(number) * scale;
  }
  if (total > MAX_DURATION) throw invalid();
  return text.startsWith("-") ? -total : total;
}

/** For people: the two largest units, as in `1h5m`, `42s` or `350ms`. */
export function formatDuration(milliseconds: number): string {
  if (Math.abs(milliseconds) < SECOND) return `${Math.round(milliseconds)}ms`;
  const seconds = Math.round(Math.abs(milliseconds) / SECOND);
  const amounts = [
    Math.floor(seconds / 86400),
    Math.floor(seconds / 3600) % 24,
    Math.floor(seconds / 60) % 60,
    seconds % 60,
  ];
  const first = amounts.findIndex((amount) => amount > 0);
  const parts = amounts.map((amount, index) => (amount > 0 ? `${amount}${"dhms".charAt(index)}` : ""));
  return (milliseconds < 0 ? "-" : "") + parts.slice(first, first + 2).join("");
}

/** A positive duration in our own configuration or specs. It stays text: read it with `millisecondsOf`. */
export const durationText = z.preprocess(
  // A bare number has no unit, and deserves that message rather than one about types.
  (value: string | number) => (typeof value === "number" ? String(value) : value),
  z.string().superRefine((text, context) => {
    try {
      if (millisecondsOf(text) <= 0) context.addIssue(`"${text}" must be longer than zero`);
    } catch (error) {
      if (!(error instanceof InvalidDuration)) throw error;
      context.addIssue(error.advice);
    }
  }),
);

export function millisecondsOf(text: string): number {
  return parseDuration(text, { days: true });
}
