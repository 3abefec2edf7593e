import { countUsage } from "./cost/counted.ts";
import { dollars, MINUTES_A_MONTH } from "./cost/prices.ts";
import type { Figure } from "./figure.ts";

/** List prices times counted calls, without VPC networking. docs/cost.md has the whole account. */
export async function measure(): Promise<Figure[]> {
  const { everything, shortWait, longWait } = await countUsage();
  const cluster = dollars(everything.cluster) * MINUTES_A_MONTH;
  return [
    { name: "One more cluster at rest, with everything on", value: cluster, unit: "$/month", target: 0.5 },
    { name: "A measurement every 30 s", value: dollars(shortWait) * 1e6, unit: "$/million", target: 3.5 },
    { name: "A measurement every 5 min", value: dollars(longWait) * 1e6, unit: "$/million", target: 10 },
  ];
}
