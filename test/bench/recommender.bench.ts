import { join } from "node:path";
import { build } from "esbuild";
import { HOUR, MINUTE } from "../../shared/base/time.ts";
import { MI, seriesOf } from "../functions/recommender/history.ts";
import { succeed } from "../lab/child.ts";
import { scratchFolder } from "../lab/folders.ts";
import { programPath } from "../lab/programs.ts";
import { type Prometheus, startPrometheus } from "../lab/prometheus.ts";
import { seeded } from "../simulation/clock.ts";
import type { Figure } from "./figure.ts";
import { lambdaEnvironment, lambdaHeap } from "./lambda-environment.ts";
import { startTable, TABLE_NAME } from "../lab/dynalite.ts";

const WORKLOADS = 10_000;
/** These have a whole day, which makes their queries and their step as large as any can be. The rest have an hour. */
const LONG_LIVED = 700;
const MEMORY_MB = 512;

/** All in one namespace, so that nothing divides the work for it. */
async function load(prometheus: Prometheus) {
  const random = seeded(9);
  const to = Date.now() - 5 * MINUTE;
  for (let first = 0; first < WORKLOADS; first += 20) {
    const pods = Array.from({ length: 20 }, (_, offset) => {
      const name = `service-${String(first + offset).padStart(5, "0")}`;
      return {
        pod: `${name}-5d8f7c9b6d-x7k2p`,
        owner: `ReplicaSet/${name}-5d8f7c9b6d`,
        from: to - (first < LONG_LIVED ? 24 : 1) * HOUR,
        to,
        cpu: () => 0.05 * Math.exp(3 * random()),
        memory: () => Math.round(200 * MI * Math.exp(random())),
        requests: { cpu: 0.25, memory: 512 * MI },
      };
    });
    await prometheus.load(pods.flatMap(seriesOf));
  }
}

export async function measure(): Promise<Figure[]> {
  const outfile = join(scratchFolder("recommender"), "process.mjs");
  await build({
    entryPoints: [join(import.meta.dirname, "right-sizing/recommender-process.ts")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    external: ["protobufjs/minimal"],
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
  const [prometheus, table] = await Promise.all([startPrometheus(), startTable()]);
  try {
    await load(prometheus);
    const env = lambdaEnvironment({}, { AWS_ENDPOINT_URL: table.endpoint });
    const args = [...lambdaHeap(MEMORY_MB), outfile, prometheus.url, TABLE_NAME];
    const printed = await succeed(await programPath("node24"), args, { env });
    const { status, steps, peakKb } = JSON.parse(printed);
    if (status.counts.recommended !== WORKLOADS) throw new Error(`not all were digested: ${JSON.stringify(status)}`);
    const work = `10,000 workloads and ${(status.counts.samples / 1e6).toFixed(1)} million samples, in ${steps.length} steps`;
    return [
      { name: `Peak memory for ${work}`, value: peakKb / 1024, unit: "MB", target: MEMORY_MB },
      { name: "The longest of those steps", value: Math.max(...steps) / 1000, unit: "s" },
    ];
  } finally {
    table.stop();
    await prometheus.stop();
  }
}
