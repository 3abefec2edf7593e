import { buildIfChanged } from "../lab/build.ts";
import { start } from "../lab/child.ts";
import { runCli } from "../lab/cli.ts";
import { scratchFile } from "../lab/folders.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { median, timed, type Figure } from "./figure.ts";

const ROUNDS = 9;

/** From starting the built CLI until the provider receives its request. */
export async function measure(): Promise<Figure[]> {
  await buildIfChanged("cli");
  let askedAt = 0;
  const service = await startHttpServer(() => {
    askedAt = performance.now();
    return { json: 1 };
  });
  const file = scratchFile("canary.json", {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "AnalysisTemplate",
    metadata: { name: "canary" },
    spec: { metrics: [{ name: "ok", successCondition: "result == 1", provider: { web: { url: service.url } } }] },
  });

  const [samples, empty] = [[], []] as [number[], number[]];
  for (let round = 0; round < ROUNDS; round++) {
    const startedAt = performance.now();
    const { code, stderr } = await runCli(["analyze", file]);
    if (code !== 0) throw new Error(`analyze exited with ${code}: ${stderr}`);
    samples.push(askedAt - startedAt);
    empty.push(await timed(() => start(process.execPath, [scratchFile("empty.mjs", "")]).exited));
  }
  await service.stop();
  const baseline = { name: "an empty Node", value: median(empty) };
  return [{ name: "analyze, to its first measurement", value: median(samples), unit: "ms", baseline, target: 7 }];
}
