/** What one analysis may hold. The two sizes together leave a stored run, with its unsent events, inside the engine's limit. */
export const LIMITS = {
  metrics: 100,
  arguments: 200,
  /** Of `dryRun`, and of `measurementRetention`. */
  rules: 100,
  /** Templates merged into one run. */
  templates: 100,
  /** Bytes in a metric's name, and characters in a rule's pattern. */
  nameLength: 255,
  /** Levels of nesting in a spec. */
  depth: 64,
  /** A spec, as JSON. */
  specBytes: 100_000,
  /** Characters that arguments add to a run's metrics, since one long value can be used many times. */
  substitutedLength: 1_000_000,
  /** A status, as JSON. Past it, long texts are cut and old measurements dropped. */
  statusBytes: 140_000,
} as const;

export function jsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}
