import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { analysisDefinition } from "../../../functions/analysis/definition.ts";
import { analysisReconciler } from "../../../functions/analysis/reconciler.ts";
import { step } from "../../../functions/analysis/step.ts";
import { SILENT_LOG } from "../../../shared/base/log.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { raceSignal } from "../../../shared/base/timeout.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { startRun, stopRun } from "../../../shared/engine/requests.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import { runId } from "../../../shared/kinds/run.ts";
import { handleBatch } from "../../../shared/lambda/queue-handler.ts";
import { MemoryRecords, MemoryStore } from "../../simulation/memory-store.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A quarter of a stack's instances, for a quarter of a thousand runs. */
const [INSTANCES, BATCH] = [5, 10];
const wait = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** The real handler and reconciler behind a model of Lambda's mappings. A provider takes as long as its URL says. */
async function lambda({ hasSlowQueue = true } = {}) {
  const asked = new Map<string, number[]>();
  const queues = new Map(["AnalysisRun", "slow"].map((name) => [name, { bodies: [] as string[], busy: 0 }]));
  const environment = { deployed: false, env: {}, secrets: [] };
  const newProviderContext = (target: any) => ({
    ...target,
    environment,
    async http({ url }: { url: string }) {
      asked.set(target.run.id, [...(asked.get(target.run.id) ?? []), Date.now()]);
      const takes = Number(url.split("/").at(-1));
      await raceSignal(target.context.signal, () => wait(takes));
      if (takes >= 30 * SECOND) throw new Error("no answer");
      return { status: 200, body: "1" };
    },
  });
  let revisions = 0;
  const engine: any = {
    config: configSchema.parse({}),
    store: new MemoryStore(),
    records: new MemoryRecords(),
    now: () => Date.now(),
    newRevision: () => `${++revisions}`,
    publisher: { publish: async () => undefined },
    log: SILENT_LOG,
    meter: () => undefined,
    definition: analysisDefinition,
    reconciler: {
      ...analysisReconciler(environment),
      step: (run: any, context: any) =>
        step(run, context, { environment, newProviderContext, sleep: () => new Promise(() => undefined) }),
    },
    workQueue: {
      async send(name: string, message: object, at = Date.now()) {
        setTimeout(() => {
          queues.get(name)!.bodies.push(JSON.stringify(message));
          poll(name);
        }, at - Date.now());
      },
    },
  };

  function poll(name: string) {
    const queue = queues.get(name)!;
    if (queue.busy === INSTANCES || queue.bodies.length === 0) return;
    queue.busy++;
    const record = { eventSourceARN: `arn:${name}`, attributes: { ApproximateReceiveCount: "1" } };
    const records: any = queue.bodies.splice(0, BATCH).map((body) => ({ ...record, body }));
    const invocation = handleBatch(engine, records, () => 2 * MINUTE, hasSlowQueue ? "slow" : undefined);
    void Promise.all([invocation, wait(20)]).then(() => {
      queue.busy--;
      poll(name);
    });
  }

  async function start(name: string, takes: number, fields: object = {}, web: object = {}) {
    const id = runId({ cluster: "-", namespace: "-", kind: "AnalysisRun", name, occasion: "1" });
    const provider = { web: { url: `http://metrics.invalid/${takes}`, ...web } };
    const metrics = [{ name: "m", interval: "30s", consecutiveErrorLimit: 99, provider, ...fields }];
    await startRun(engine, analysisRunKind, { id, startedBy: "test", ...analysisRunKind.accept!({ metrics }) });
    return id;
  }

  // Its code is loaded on first use, which takes real time.
  await (await import("../../../functions/analysis/providers/providers.ts")).providerOf({ web: { url: "x" } });
  return { engine, asked, start, status: (id: string) => engine.store.items.get(id).run.status };
}

it.each([
  { hasSlowQueue: true, isOnTime: true },
  { hasSlowQueue: false, isOnTime: false },
])("among 250 runs of which 50 hang: %o", { timeout: 240_000 }, async ({ hasSlowQueue, isOnTime }) => {
  const { engine, asked, start, status } = await lambda({ hasSlowQueue });
  const healthy: string[] = [];
  for (let run = 0; run < 250; run++) {
    const id = await start(`r${run}`, run % 5 === 0 ? 30 * SECOND : 50);
    if (run % 5 !== 0) healthy.push(id);
    await vi.advanceTimersByTimeAsync(120);
  }
  await vi.advanceTimersByTimeAsync(2 * MINUTE);
  const longestGap = (times: number[] = []) =>
    Math.max(...[...times.slice(1), Date.now()].map((at, index) => at - (times[index] ?? 0)));
  const lateness = Math.max(...healthy.map((id) => longestGap(asked.get(id)))) - 30 * SECOND;
  expect(lateness < SECOND).toBe(isOnTime);

  if (!isOnTime) return;
  const hung: any = "-/-/AnalysisRun/r0/1";
  await stopRun(engine, hung, { cause: "user", message: "stopped" });
  await vi.advanceTimersByTimeAsync(100);
  expect(status(hung).phase).toBe("Inconclusive");
});

it.each([
  ["asked a second time only in its first step", {}, 4],
  ["never asked twice, if it is a POST", { method: "POST" }, 3],
])("a slow provider is %s, and each answer counts once", async (_, web, times) => {
  const { asked, start, status } = await lambda();
  const id = await start("slow", 5 * SECOND, { count: 3 }, web);
  await vi.advanceTimersByTimeAsync(3 * MINUTE);
  expect(status(id)).toMatchObject({ phase: "Successful", metricResults: [{ count: 3, successful: 3 }] });
  expect(status(id).metricResults[0].error).toBeUndefined();
  expect(asked.get(id)).toHaveLength(times);
});
