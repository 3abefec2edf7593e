import { setTimeout as sleep } from "node:timers/promises";
import { startCli } from "../lab/cli.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { quantile, type Figure } from "./figure.ts";

const [RUNS, COUNT, INTERVAL] = [1000, 4, 30_000];

/** A measurement's start, against the end of the one before plus the interval. */
export async function measure(): Promise<Figure[]> {
  const metric = await startHttpServer(() => ({ json: 1 }));
  const serve = startCli(["serve", "--port", "0", "--data", scratchFolder("data")]);
  const [, url] = await serve.printed(/Serving on (\S+)\n/);
  const metrics = [
    {
      name: "m",
      count: COUNT,
      interval: `${INTERVAL}ms`,
      successCondition: "result == 1",
      provider: { web: { url: metric.url } },
    },
  ];

  const ids = await Promise.all(
    Array.from({ length: RUNS }, async (_, index) => {
      await sleep((index * INTERVAL) / RUNS);
      const body = JSON.stringify({
        apiVersion: "argoproj.io/v1alpha1",
        kind: "AnalysisRun",
        metadata: { name: `r${index}` },
        spec: { metrics },
      });
      return ((await (await fetch(`${url}/v1/runs/-/-/AnalysisRun`, { method: "POST", body })).json()) as any).id;
    }),
  );
  await sleep((COUNT - 1) * INTERVAL + 5000);

  const lateness: number[] = [];
  let inexact = 0;
  for (const id of ids) {
    const { status }: any = await (await fetch(`${url}/v1/runs/${id}`)).json();
    const { measurements, successful } = status.metricResults[0];
    if (status.phase !== "Successful" || successful !== COUNT) inexact++;
    for (const [index, { startedAt }] of measurements.slice(1).entries()) {
      lateness.push(Date.parse(startedAt) - Date.parse(measurements[index].finishedAt) - INTERVAL);
    }
  }
  await serve.stop();
  return [
    { name: "1,000 live runs under serve: p99 lateness", value: quantile(lateness, 0.99), unit: "ms", target: 1000 },
    { name: "Of those, without an exact count", value: inexact, unit: "runs", target: 0 },
  ];
}
