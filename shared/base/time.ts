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
