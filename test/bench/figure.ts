/** One measured figure. Each `*.bench.ts` exports `measure`, an async function that gives a list of them. */
export interface Figure {
  name: string;
  value: number;
  unit: string;
  /** Measured in the same run, in the same unit. */
  baseline?: { name: string; value: number };
  /** The most that is acceptable: as a ratio if there is a baseline, else in `unit`. */
  target?: number;
}

export function quantile(samples: readonly number[], q: number) {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(q * sorted.length))]!;
}

export function median(samples: readonly number[]) {
  return quantile(samples, 0.5);
}

export async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median milliseconds of each, taken in turns so that a busy machine slows both alike. */
export async function compare(rounds: number, ours: () => unknown, baseline: () => unknown) {
  const samples = { ours: [] as number[], baseline: [] as number[] };
  for (let round = 0; round < rounds; round++) {
    samples.ours.push(await timed(ours));
    samples.baseline.push(await timed(baseline));
  }
  return { ours: median(samples.ours), baseline: median(samples.baseline) };
}
