import { judgeSamples, type Criteria } from "../../functions/analysis/providers/compare/compare.ts";
import type { Figure } from "./figure.ts";

const TRIALS = 20_000;
const SAMPLES = 30;
const DEFAULTS: Criteria = {
  direction: "increase",
  minEffect: { amount: 0, relative: false },
  minSamples: 20,
  significance: 0.01,
};

/** How often podless/compare fails a canary. The generator is seeded, so the figures are the same on any machine. */
export async function measure(): Promise<Figure[]> {
  let state = 1;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const draw = (one: () => number, length = SAMPLES) => Array.from({ length }, one);

  const latency = () => draw(() => 100 * Math.exp(0.2 * normal()));
  const errorCounts = () => draw(() => Math.floor(-Math.log(uniform()) / 1.5));
  // As rate(x[5m]) at a step of 1m: each sample shares four fifths of its window with the next.
  const overlapping = () => {
    const minutes = draw(() => 100 * Math.exp(0.2 * normal()), SAMPLES + 4);
    return minutes
      .slice(0, SAMPLES)
      .map((_, from) => minutes.slice(from, from + 5).reduce((sum, value) => sum + value) / 5);
  };

  const failures = (name: string, series: () => number[], { factor = 1, criteria = DEFAULTS } = {}): Figure => {
    const fails = () =>
      judgeSamples(
        series().map((value) => value * factor),
        series(),
        criteria,
      ).phase === "Failed";
    return {
      name: `compare: ${name}`,
      value: (100 * Array.from({ length: TRIALS }, fails).filter(Boolean).length) / TRIALS,
      unit: "%",
    };
  };
  const tenPercent = { ...DEFAULTS, minEffect: { amount: 0.1, relative: true } };
  // 1% is promised, and chance adds up to 0.2 in this many trials.
  const target = 1.2;
  return [
    { ...failures("false alarms, equal latencies", latency), target },
    {
      ...failures("false alarms, equal latencies, either direction", latency, {
        criteria: { ...DEFAULTS, direction: "either" },
      }),
      target,
    },
    { ...failures("false alarms, equal error counts (mostly ties)", errorCounts), target },
    failures("false alarms, equal latencies in overlapping windows", overlapping),
    failures("false alarms, overlapping windows, minEffect 10%", overlapping, { criteria: tenPercent }),
    failures("caught, latency 20% higher", latency, { factor: 1.2 }),
  ];
}
