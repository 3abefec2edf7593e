import { openDatabase } from "../../cli/local/database.ts";
import { inBatches } from "../../shared/base/concurrency.ts";
import { DAY, HOUR } from "../../shared/base/time.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { dynamoStore } from "../../shared/lambda/dynamo-store.ts";
import { startCli } from "../lab/cli.ts";
import { eventually } from "../lab/eventually.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { itemFor } from "../shared/lambda/store-contract.ts";
import type { Figure } from "./figure.ts";

/** From starting `serve` on a full folder until a run that is requested at once has been measured. */
export async function measure(): Promise<Figure[]> {
  const provider = await startHttpServer(() => ({ json: 1 }));
  const metrics = (path: string) => [{ name: "m", interval: "1h", provider: { web: { url: provider.url + path } } }];
  const { spec } = analysisRunKind.accept!({ metrics: metrics("/stored") });
  const figures: Figure[] = [];
  for (const [title, count, phase, fields] of [
    ["10,000 live runs", 10_000, "Running", { wakeAt: Date.now() + HOUR }],
    ["10,000 live runs that are all due", 10_000, "Running", { wakeAt: Date.now() }],
    ["100,000 finished runs", 100_000, "Successful", { expireAt: Date.now() + DAY }],
  ] as const) {
    const folder = scratchFolder("data");
    const database = await openDatabase(folder);
    const store = dynamoStore(database.table);
    const stored = (run: number) =>
      itemFor({ cluster: "-", namespace: "shop", kind: "AnalysisRun", name: `r${run}` }, fields, {
        spec,
        status: { phase },
      });
    for (const runs of inBatches([...Array(count).keys()], 1000))
      await Promise.all(runs.map((run) => store.write(stored(run), undefined)));
    await database.close();

    provider.requests.length = 0;
    const startedAt = performance.now();
    const serve = startCli(["serve", "--port=0", `--data=${folder}`]);
    const [, url] = await serve.printed(/Serving on (\S+)\n/);
    const { apiVersion, name: kind } = analysisRunKind;
    const body = JSON.stringify({ apiVersion, kind, metadata: { name: "new" }, spec: { metrics: metrics("/new") } });
    await fetch(`${url}/v1/runs/-/shop/AnalysisRun`, { method: "POST", body });
    await eventually(() => provider.requests.some(({ target }) => target === "/new"));
    const value = (performance.now() - startedAt) / 1000;
    figures.push({ name: `serve measures a new run, among ${title}`, value, unit: "s", target: 2 });
    await serve.stop();
  }
  return figures;
}
