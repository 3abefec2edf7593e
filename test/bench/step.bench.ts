import { fork } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bundle as bundleFor } from "../../scripts/build/bundle.ts";
import { ROOT } from "../lab/folders.ts";
import { analysisDefinition } from "../../functions/analysis/definition.ts";
import { dynamoStore } from "../../shared/lambda/dynamo-store.ts";
import { dynamoTable } from "../../shared/lambda/dynamo-table.ts";
import { primaryKey } from "../../shared/lambda/run-attributes.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { programPath } from "../lab/programs.ts";
import { itemFor } from "../shared/lambda/store-contract.ts";
import { holds, judge } from "../../shared/expr/condition.ts";
import { compare, median, timed, type Figure } from "./figure.ts";
import { bundleOf, lambdaEnvironment, lambdaHeap } from "./lambda-environment.ts";
import { startTable, TABLE_NAME } from "../lab/dynalite.ts";

const BARE = join(import.meta.dirname, "step/bare.js");
const COLD = "cold";
const SMALLEST_LAMBDA_MB = 128;
const [WARM_UP, ROUNDS] = [500, 500];

/** The analysis bundle under Node 24, against dynalite and loopback servers that answer as Prometheus and SQS do. */
export async function measure(): Promise<Figure[]> {
  const [small, large] = [await tableOf(1000), await tableOf(10_000)];
  const subjects = [
    await stepper(small, bundleOf("analysis")),
    await stepper(small, BARE),
    await stepper(large, bundleOf("analysis")),
    await stepper(small, bundleOf("analysis"), SMALLEST_LAMBDA_MB),
    await stepper(small, bundleOf("analysis"), undefined, {
      successCondition: "result[0] >= 0.999",
      failureLimit: 1e6,
    }),
  ];
  const samples = subjects.map(() => [] as { milliseconds: number; rss: number }[]);
  for (let round = 0; round < WARM_UP + ROUNDS; round++) {
    // Whoever goes first after the pause is some 4% slower, so that goes round.
    for (let turn = 0; turn < subjects.length; turn++) {
      const index = (round + turn) % subjects.length;
      samples[index]!.push(await subjects[index]!.step());
    }
    await sleep(2);
  }
  for (const subject of subjects) await subject.finish();

  const [ours = 0, bare = 0, crowded = 0, , failing = 0] = samples.map((taken) =>
    median(taken.slice(WARM_UP).map(({ milliseconds }) => milliseconds)),
  );
  const peak = (subject: number) => Math.max(...samples[subject]!.map(({ rss }) => rss)) / 2 ** 20;
  const successCondition = "len(result) > 0 && result[0] >= 0.95";
  const judging = await compare(
    5000,
    () => judge([0.99], { successCondition }, 0, "floats"),
    () => holds(successCondition, [0.99], 0, "floats"),
  );
  const cold = await stepper(small, COLD);
  const starts = { ours: [] as number[], bare: [] as number[], bundled: [] as number[] };
  await bundleFor("bench", { entryPoints: ["test/bench/step/bare.js"], splitting: false });
  for (let round = 0; round < 15; round++) {
    starts.ours.push(await cold.coldStart(bundleOf("analysis")));
    starts.bare.push(await cold.coldStart(BARE));
    starts.bundled.push(await cold.coldStart(join(ROOT, "dist/bench/bare.js")));
  }
  const coldFigure = { name: "A cold analysis step, with Node's start", value: median(starts.ours), unit: "ms" };
  return [
    { ...coldFigure, baseline: { name: "a handler of its four calls", value: median(starts.bare) }, target: 1 },
    { ...coldFigure, baseline: { name: "that handler, bundled", value: median(starts.bundled) } },
    {
      name: "A step that fails, and works out and stores its reason",
      value: failing,
      unit: "ms",
      baseline: { name: "one that passes", value: ours },
      target: 1.05,
    },
    {
      name: "Keeping what was compared, which every step does",
      value: judging.ours - judging.baseline,
      unit: "ms",
      baseline: { name: "the step", value: ours },
      target: 0.05,
    },
    {
      name: "A warm analysis step",
      value: ours,
      unit: "ms",
      baseline: { name: "its four calls made bare", value: bare },
      target: 1.15,
    },
    {
      name: "The same among 10,000 runs",
      value: crowded,
      unit: "ms",
      baseline: { name: "among 1,000", value: ours },
      target: 1.1,
    },
    { name: "Peak memory in 1,000 steps, with the function's own heap", value: peak(0), unit: "MB", target: 128 },
    { name: "The same with the smallest function's heap", value: peak(3), unit: "MB", target: 128 },
  ];
}

async function tableOf(runs: number) {
  const { endpoint, client } = await startTable();
  const store = dynamoStore(dynamoTable(client, TABLE_NAME));
  for (let run = 0; run < runs; run++)
    await store.write(itemFor({ cluster: "-", kind: "AnalysisRun", name: `r${run}` }, { wakeAt: run }), undefined);
  return { endpoint, store };
}

async function stepper(
  { endpoint, store }: Awaited<ReturnType<typeof tableOf>>,
  bundle: string,
  memoryMb = analysisDefinition.memoryMb,
  fields = {},
) {
  const vector = { status: "success", data: { resultType: "vector", result: [{ metric: {}, value: [0, "0.99"] }] } };
  const prometheus = await startHttpServer(() => ({ json: vector }));
  const metrics = [
    {
      name: "m",
      interval: "1ms",
      successCondition: "result[0] >= 0.95",
      provider: { prometheus: { address: prometheus.url, query: "up" } },
      ...fields,
    },
  ];
  const run = { spec: analysisRunKind.accept!({ metrics }).spec, status: analysisRunKind.pending };
  const item = itemFor({ cluster: "-", kind: "AnalysisRun", name: randomUUID() }, { unseen: true }, run);
  await store.write(item, undefined);

  let body = JSON.stringify({ type: "wake", id: item.run.id, revision: item.revision });
  const sqs = await startHttpServer((request) => {
    body = JSON.parse(request.body).MessageBody;
    return { json: { MessageId: "m", MD5OfMessageBody: createHash("md5").update(body).digest("hex") } };
  });
  const variables = {
    AWS_ENDPOINT_URL_DYNAMODB: endpoint,
    AWS_ENDPOINT_URL_SQS: sqs.url,
    PODLESS_QUEUES: JSON.stringify({ AnalysisRun: `${sqs.url}/1/q`, slow: `${sqs.url}/1/slow` }),
  };
  const env = lambdaEnvironment({ egress: [prometheus.url] }, variables);
  // conda-forge's Node 24 has no start-up snapshot, which would lengthen both cold starts alike and flatter ours.
  const execPath = bundle === COLD ? process.execPath : await programPath("node24");
  const forked = (what: string) =>
    fork(join(import.meta.dirname, "step/stepper.js"), [what], {
      env: { ...env, METRIC_URL: prometheus.url },
      execPath,
      execArgv: lambdaHeap(memoryMb),
      stdio: ["ignore", "ignore", 2, "ipc"],
    });

  async function launch(what: string) {
    const started = forked(what);
    await once(started, "message");
    return started;
  }

  let child = await launch(bundleOf("analysis"));
  const step = async () => (await once(child, "message", void child.send({ body, Key: primaryKey(item.run.id) })))[0];
  // So that the bare calls carry an item of the same size.
  for (let taken = 0; taken < 10; taken++) await step().then(() => sleep(3));
  child.kill();
  let asked = prometheus.requests.length;
  if (bundle !== COLD) child = await launch(bundle);

  return {
    step,
    /** From starting Node to the end of its first step. */
    async coldStart(what: string) {
      const milliseconds = await timed(async () => {
        child = await launch(what);
        await step();
      });
      child.kill();
      if (prometheus.requests.length !== ++asked) throw new Error(`${what} did not measure`);
      return milliseconds;
    },
    async finish() {
      child.kill();
      if (prometheus.requests.length !== 10 + WARM_UP + ROUNDS)
        throw new Error(`only ${prometheus.requests.length} steps measured`);
    },
  };
}
