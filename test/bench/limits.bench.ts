import { join } from "node:path";
import { bundle } from "../../scripts/build/bundle.ts";
import { succeed } from "../lab/child.ts";
import { ROOT } from "../lab/folders.ts";
import { LIMITS } from "../limits/limits.ts";
import type { Figure } from "./figure.ts";
import { lambdaHeap } from "./lambda-environment.ts";

/** Each limit at its value and at ten times that, in a process with a function's heap. The input's making is counted. */
export async function measure(): Promise<Figure[]> {
  await bundle("bench", { entryPoints: ["test/bench/limits/attempt.ts"] });
  const figures: Figure[] = [];
  for (const [side, factor, megabytes, seconds] of [
    ["At a limit", 1, 512, undefined],
    ["Refusing ten times a limit", 10, 256, 2],
  ] as const) {
    const results = [];
    for (const name of Object.keys(LIMITS)) {
      const args = [...lambdaHeap(megabytes), join(ROOT, "dist/bench/attempt.js"), name, String(factor)];
      results.push({ name, ...JSON.parse(await succeed(process.execPath, args)) });
      console.error(side, JSON.stringify(results.at(-1)));
    }
    const [slowest] = results.toSorted((a, b) => b.seconds - a.seconds);
    const [largest] = results.toSorted((a, b) => b.megabytes - a.megabytes);
    figures.push(
      { name: `${side}: the most CPU, for ${slowest.name}`, value: slowest.seconds, unit: "s", target: seconds },
      {
        name: `${side}: the most memory, for ${largest.name}`,
        value: largest.megabytes,
        unit: "MB",
        target: megabytes,
      },
    );
  }
  return figures;
}
