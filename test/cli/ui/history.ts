import { RECONCILERS } from "../../../functions/registry.ts";
import { DAY, HOUR, MINUTE, SECOND, timestamp } from "../../../shared/base/time.ts";
import {
  dateOf,
  DRILL_TALLIES,
  RELEASE_TALLIES,
  shortDigest,
  WORKLOAD_LISTS,
  workloadListKey,
} from "../../../shared/controller/tallies.ts";
import type { Item } from "../../../shared/engine/item.ts";
import type { Records } from "../../../shared/engine/ports.ts";
import { kindNamed } from "../../../shared/kinds/kinds.ts";
import type { RecommendationStatus } from "../../../shared/kinds/recommendation-run/status.ts";
import { keyOf, runId, type Run, type RunId } from "../../../shared/kinds/run.ts";
import { APPLICATIONS, STAGES } from "../../../shared/kubernetes/resources.ts";
import { amountOf } from "../../../shared/base/quantity.ts";
import { numberOf } from "../../../shared/right-sizing/amounts.ts";
import { COVERAGE, RECOMMENDATIONS, soleKey } from "../../../shared/right-sizing/records.ts";
import { simulate } from "../../functions/chaos/simulate.ts";
import { podHook } from "../../functions/helm-test/releases.ts";
import { world } from "../../functions/helm-test/world.ts";
import { triggerOf, world as rollbackWorld } from "../../functions/rollback/world.ts";
import { application, stage } from "../../functions/stage-health/objects.ts";
import { MARKUP, startAnalyses } from "./analyses.ts";

const [OLD, NEW] = ["4be17c0d9a35f2e86b1c47d03a9e5f6281b7c3da", "9f2c41e7b08d5a3c6e19f4b27d80c5a1e3f69b04"];
const LOG = `\u001b[32mGET /cart 200\u001b[0m\n${MARKUP}\nPOST /pay 502\nFAIL: expected 201 from /pay, got 502\n`;

/** Runs of every kind over the last few days, as the real reconcilers leave them on a virtual clock. */
export async function history() {
  const [releases, undone, nodes, rest] = [await releaseRuns(), await rollback(), await drills(), others()];
  return {
    ids: { ...releases.ids, ...undone.ids, ...nodes.ids, ...rest.ids },
    items: [...releases.items, ...undone.items, ...nodes.items, ...rest.items],
  };
}

async function releaseRuns() {
  const environment = { deployed: false, env: {}, secrets: [] };
  const functions = Object.values(RECONCILERS).map(async ({ definition, load }) => ({
    definition,
    reconciler: await load(environment),
  }));
  const { sim, cluster, install } = world({
    functions: await Promise.all(functions),
    config: { clusters: { prod: { analysis: {}, helmTest: {}, stageHealth: {} }, staging: { analysis: {} } } },
    start: Date.now() - 3 * DAY,
    takes: 14 * SECOND,
    fates: { "payments-smoke": "Failed" },
  });
  const analyses = await startAnalyses();
  let occasion = 0;

  /** Starts a run that long ago, and gives it some minutes. */
  async function start(before: number, where: string, spec: object, more: object = {}) {
    await sim.runFor(Math.max(0, Date.now() - before - sim.now()));
    const id = runId({ ...keyOf(where as RunId), occasion: `run${++occasion}` });
    const accepted = kindNamed(keyOf(id).kind)!.accept!(spec);
    await sim.start({ id, startedBy: "arn:aws:iam::111111111111:role/ci", ...accepted, ...more });
    await sim.runFor(Math.min(before, 6 * MINUTE));
    return id;
  }
  const rollout = (name: string, revision: string) => ({
    owner: { kind: "Rollout", namespace: "shop", name },
    revision,
    startedBy: "Argo Rollouts",
  });

  const hooks = (...names: string[]) => names.map((name, weight) => podHook(name, { weight }));
  install({ name: "payments", version: 12, hooks: hooks("payments-db", "payments-smoke", "payments-refunds") });
  install({ name: "cart", version: 7, hooks: hooks("cart-smoke") });
  cluster.onRequest("GET", /pods\/payments-smoke\/log/, () => ({ body: LOG }));
  cluster.put(APPLICATIONS, application("web", NEW));
  cluster.put(APPLICATIONS, application("search", NEW));
  cluster.put(STAGES, stage("web-prod", { freight: "brave-otter", revision: NEW }));
  cluster.put(STAGES, stage("search-prod", { app: "search", freight: "calm-heron", revision: NEW }));

  const CHECKOUT = "prod/shop/AnalysisRun/checkout";
  const { args, metrics } = analyses.bad("cart");
  const verification = {
    namespace: "shop",
    args: [{ name: "revision", value: "v2.8.0" }],
    templates: [{ kind: "AnalysisTemplate", metadata: { name: "canary" }, spec: { args, metrics } }],
    steps: [
      { name: "synced", health: { stage: "web-prod" } },
      {
        parallel: [
          { name: "smoke", helmTest: { release: "cart" } },
          { name: "canary", analysis: { templates: [{ templateName: "canary" }] } },
        ],
      },
      { name: "still healthy", health: { stage: "web-prod" } },
    ],
  };
  await start(70 * HOUR, CHECKOUT, analyses.good("checkout"), rollout("checkout", "5c9d7f8b6"));
  const awkward = await start(50 * HOUR, "-/-/AnalysisRun/awkward", analyses.awkward());
  const unreachable = await start(
    27 * HOUR,
    CHECKOUT,
    analyses.unreachable("checkout"),
    rollout("checkout", "68b4f5d97"),
  );
  const passed = await start(26 * HOUR, CHECKOUT, analyses.good("checkout"), rollout("checkout", "68b4f5d97"));
  const derived = await start(9 * HOUR, "prod/shop/AnalysisRun/derived", analyses.derived());
  const noData = await start(8 * HOUR, "prod/shop/AnalysisRun/standard-gate", analyses.mistyped());
  const helmTest = await start(5 * HOUR, "prod/shop/HelmTest/payments", { release: "payments" });
  const verified = await start(2 * HOUR, "prod/-/Verification/cart-release", verification);

  for (const status of [
    {},
    { health: { status: "Progressing" } },
    {
      health: { status: "Degraded", message: 'Deployment "search" exceeded its progress deadline' },
      sync: { status: "OutOfSync", revision: OLD },
    },
  ]) {
    cluster.edit(APPLICATIONS, { namespace: "argocd", name: "search" }, { status });
    sim.send("StageHealth", { type: "tick", scheduledTime: timestamp(sim.now()) });
    await sim.runFor(20 * MINUTE);
  }
  const unhealthy = sim.runs("StageHealth").find(({ spec }) => spec.stage === "search-prod")!.id;
  const failed = await start(9 * MINUTE, CHECKOUT, analyses.bad("checkout"), rollout("checkout", "7d6c9b54f"));
  const running = await start(100 * SECOND, "staging/shop/AnalysisRun/search", analyses.good("search"));
  await analyses.stop();
  const ids = { awkward, unreachable, passed, helmTest, verified, unhealthy, failed, running, derived, noData };
  const older = withoutReasons(sim.store.items.get(failed)!, "prod/shop/AnalysisRun/older/1");
  return { ids: { ...ids, older: older.run.id }, items: [...sim.store.items.values(), older] };
}

/** A copy of an analysis, as release 0.1.0 would have stored it. */
function withoutReasons(item: Item, id: string): Item {
  const newer = ["reason", "compared", "subject", "owner"];
  return JSON.parse(
    JSON.stringify({ ...item, run: { ...item.run, id } }, (key, value) => (newer.includes(key) ? undefined : value)),
  );
}

async function rollback() {
  const { sim, cluster, release } = rollbackWorld({
    by: "argo",
    applicationSpec: { syncPolicy: { automated: {} } },
    triggers: [triggerOf(undefined, { suspend: true })],
    start: Date.now() - 30 * HOUR,
  });
  cluster.onRequest("GET", /\/log\?/, () => ({ body: LOG }));
  const { steps, rollbackRun } = await release("good-1", "crash-2");
  const ids = {
    crashLoop: steps[0].run as RunId,
    rollback: rollbackRun as RunId,
    rolledBack: sim.run(rollbackRun)!.parent!,
  };
  return { ids, items: Object.values(ids).map((id) => sim.store.items.get(id)!) };
}

async function drills() {
  const { sim, world, start, reach, finish } = simulate({
    groups: ["general", "batch"],
    chaos: { guard: ["shop/errors"] },
    start: Date.now() - 22 * HOUR,
  });
  const recovered = await start("general");
  await finish(recovered);
  const refused = await start("general");
  await finish(refused);
  await sim.runFor(2 * HOUR);
  const aborted = await reach("draining", "batch");
  world.health = "Failed";
  await finish(aborted);
  const later = simulate({ groups: ["spot"], start: Date.now() - 3 * HOUR });
  const stopped = await later.reach("recovering", "spot");
  await later.sim.stop(stopped);
  await later.sim.runUntil(() => later.sim.run(stopped)!.status.outcome !== undefined);
  const items = [...sim.store.items.values(), later.sim.store.items.get(stopped)!];
  return { ids: { recovered, refused, aborted, stopped }, items };
}

/** A run that has ended, for where no reconciler need play it. */
export function storedRun(id: string, createdAt: number, fields: Pick<Run, "spec" | "status">): Item {
  const run = { id: id as RunId, createdAt, endedAt: createdAt + 40 * SECOND, startedBy: "ci", ...fields };
  return { run, revision: "r", writtenAt: run.endedAt, outbox: [] };
}

function others() {
  const counts = { samples: 41_760, workloads: 5, recommended: 4, changed: 2, forgotten: 0 };
  const status: RecommendationStatus = { phase: "Successful", message: "4 of 5 workloads have enough data", counts };
  const reading = storedRun("prod/-/RecommendationRun/usage/1", Date.now() - HOUR, { spec: {}, status });
  const newer = storedRun("prod/shop/HelmTest/from-a-later-release/1", Date.now() - 3 * DAY, {
    spec: { release: "later" },
    status: { phase: "Failed", message: "a hook failed", hooks: { byName: {} } } as Run["status"],
  });
  return { ids: { reading: reading.run.id, newer: newer.run.id }, items: [reading, newer] };
}

/** Eight weeks of drills up to now, and a release that was caught. */
export async function storeTallies(records: Records) {
  const today = Date.now();
  for (let week = 0; week < 8; week++) {
    const groups = [
      {
        group: "general",
        fault: "drain" as const,
        passed: 2,
        refused: 1,
        recoverySeconds: [130 - 8 * week, 140 - 8 * week],
      },
      { group: "zone-a", fault: "zone" as const, failed: Number(week === 3), dryRun: 1, recoverySeconds: [] },
    ];
    const refusals = [{ check: "analysis" as const, count: 1, latest: `a release is under way in Rollout ${MARKUP}` }];
    const key = { group: "prod", name: dateOf(today - week * 7 * DAY) };
    await records.put(DRILL_TALLIES, key, { counted: [], figures: { groups, refusals } }, { expected: undefined });
  }
  const id = runId({ cluster: "prod", namespace: "-", kind: "Verification", name: "checkout", occasion: "1" });
  const caught = {
    id,
    at: timestamp(today),
    name: "checkout",
    revision: "7",
    reason: "errors was 0.2",
    rollback: "RolledBack",
  };
  const figures = { verified: 12, passed: 11, caught: 1, rolledBack: 1, latestCaught: [caught] };
  await records.put(
    RELEASE_TALLIES,
    { group: "prod", name: dateOf(today) },
    { counted: [], figures },
    { expected: undefined },
  );
  const names = ["shop/deployment/checkout", "shop/statefulset/orders"];
  const list = { listedAt: timestamp(today), names, drilled: [shortDigest(names[0]!)] };
  await records.put(WORKLOAD_LISTS, workloadListKey("prod"), list, { expected: undefined });
}

export async function storeRecommendations(records: Records) {
  const sizing = (requested?: string, used?: string, recommended?: string, peak = used) => {
    const [usual, most] = [used, peak].map((text) => numberOf(amountOf(text ?? "0")));
    const percentiles = [...[0.3, 0.45, 0.55, 0.7, 0.8, 0.95, 1, 1].map((share) => share * usual!), most!];
    return { requested, used, recommended, peak, ...(used && { percentiles, overrun: 0.03 }) };
  };
  const workloads = {
    cart: { cpu: sizing("250m", "204m", "210m"), memory: sizing("512Mi", "391Mi", "450Mi") },
    checkout: { replicas: 3, cpu: sizing("2", "310m", "320m", "800m"), memory: sizing("1Gi", "782Mi", "900Mi") },
    mailer: { cpu: sizing("100m"), memory: sizing("128Mi") },
    payments: { cpu: sizing(undefined, "85m", "90m"), memory: sizing("256Mi", "190Mi", "220Mi") },
    search: {
      cpu: sizing("50m", "1180m", "1200m"),
      memory: { ...sizing("1Gi", "1Gi", "1536Mi"), oomKilled: true as const },
    },
  };
  for (const [name, sizes] of Object.entries(workloads)) {
    const key = `shop/Deployment/${name}`;
    const value = { key, namespace: "shop", kind: "Deployment", name, containers: [{ name: "app", ...sizes }] };
    await records.put(RECOMMENDATIONS, { group: "prod", name: key }, value, { expected: undefined });
  }
  await records.put(COVERAGE, soleKey("prod"), { until: Date.now() - HOUR, basis: "" }, { expected: undefined });
}
