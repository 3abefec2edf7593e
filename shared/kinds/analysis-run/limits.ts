/** What one analysis may hold. The two sizes together leave a stored run, with its unsent events, under 400 KB. */
export const LIMITS = {
  metrics: 100,
  arguments: 200,
  /** Of `dryRun`, and of `measurementRetention`. */
  rules: 100,
  /** Templates merged into one run. */
  templates: 100,
  /** Characters in a metric's name or in a rule's pattern. */
  nameLength: 200,
  /** Levels of nesting in a spec. */
  depth: 64,
  /** A spec, as JSON. */
  specBytes: 100_000,
  /** Characters that arguments add to a run's metrics, since one long value can be used many times. */
  substitutedLength: 1_000_000,
  /** A status, as JSON. Past it, long texts are cut and old measurements dropped. */
  statusBytes: 180_000,
} as const;

export function jsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}
