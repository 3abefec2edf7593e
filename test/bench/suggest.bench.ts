import { CONVENTIONS, historyOf, serviceOf, suggestAndJudge } from "../cli/commands/suggest/fortnight.ts";
import { buildIfChanged } from "../lab/build.ts";
import { startPrometheus } from "../lab/prometheus.ts";
import type { Figure } from "./figure.ts";

/** A gate for each convention, from a week on a real Prometheus, judged on the next. `SEED` draws other weeks. */
export async function measure(): Promise<Figure[]> {
  await buildIfChanged("cli");
  const results: Awaited<ReturnType<typeof suggestAndJudge>>[] = [];
  for (const convention of CONVENTIONS) {
    const service = serviceOf(convention, Number(process.env.SEED ?? 0));
    const prometheus = await startPrometheus({ history: historyOf(convention, service) });
    results.push(await suggestAndJudge(prometheus.url, service).finally(() => prometheus.stop()));
  }
  const worst = (of: (result: (typeof results)[number]) => number) => Math.max(...results.map(of));
  const planted = results.reduce((sum, result) => sum + result.planted, 0);
  const missed = results.flatMap((result) => result.missed).length;
  return [
    { name: "suggest over a week, the slowest", value: worst((one) => one.milliseconds) / 1000, unit: "s", target: 30 },
    { name: `Incidents missed, of ${planted}`, value: missed, unit: "", target: 0 },
    { name: "Quiet starts failed, the worst", value: 100 * worst((one) => one.falseAlarms), unit: "%", target: 1 },
    { name: "Quiet starts that did not pass, the worst", value: 100 * worst((one) => 1 - one.passes), unit: "%" },
  ];
}
