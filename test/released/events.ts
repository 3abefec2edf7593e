import { MINUTE } from "../../shared/base/time.ts";
import { web, world as analysisWorld } from "../functions/analysis/world.ts";
import { simulate } from "../functions/chaos/simulate.ts";
import { world as helmWorld } from "../functions/helm-test/world.ts";
import { MI } from "../functions/recommender/history.ts";
import { deployment, simulated } from "../functions/recommender/simulated.ts";
import { application, stage } from "../functions/stage-health/objects.ts";
import { world as stageWorld } from "../functions/stage-health/world.ts";
import { world as verificationWorld } from "../functions/verification/world.ts";
import type { Simulation } from "../simulation/simulation.ts";

/** The type and the fields of every event that the reconcilers publish, found by making each one happen. */
export async function publishedEvents(): Promise<string[]> {
  const simulations: Simulation[] = [];
  for (const scenario of [analyses, drills, helmTests, stageHealth, verifications, recommendations])
    simulations.push(...(await scenario()));
  return simulations
    .flatMap(({ events }) => events)
    .flatMap(({ detailType, detail }) => [
      detailType,
      ...Object.keys(detail).map((field) => `detail.${field}`),
      ...Object.keys(detail.data ?? {}).map((field) => `${detailType}: detail.data.${field}`),
    ]);
}

async function analyses() {
  const simulations = [];
  for (const answer of [2, 0, 1, new Error("refused")]) {
    const { sim, finish } = analysisWorld({ answer: () => answer });
    await finish({ metrics: [web("up", { successCondition: "result > 1", failureCondition: "result < 1" })] });
    simulations.push(sim);
  }
  return simulations;
}

async function drills() {
  const passing = simulate();
  await passing.finish();
  const failing = simulate({ chaos: { guard: ["shop/errors"] } });
  const id = await failing.reach("draining");
  failing.world.health = "Failed";
  await failing.finish(id);
  return [passing.sim, failing.sim];
}

async function helmTests() {
  const empty = helmWorld();
  empty.install({ hooks: null });
  await empty.test();
  const underFlux = helmWorld({ fates: { "demo-smoke": "Failed" } });
  underFlux.install();
  underFlux.helmRelease({ spec: { install: { remediation: { retries: 1 } } } });
  await underFlux.tick();
  return [empty.sim, underFlux.sim];
}

async function stageHealth() {
  const { sim, put, editApplication, editStage, request } = stageWorld();
  const followed = stage("test");
  followed.metadata.labels = { "podless.dev/enabled": "true" };
  put(application("web"), followed);
  await request({ stage: "test" });
  for (const change of [
    () => editApplication({ health: { status: "Progressing" } }),
    () => editApplication({ health: { status: "Degraded" } }),
    () => editStage({ status: { currentPromotion: { name: "next" } } }),
    () => editStage({ spec: { promotionTemplate: null } }),
  ]) {
    change();
    await sim.runFor(MINUTE);
  }
  return [sim];
}

async function verifications() {
  const { sim, finish } = verificationWorld();
  await finish();
  return [sim];
}

async function recommendations() {
  const { simulation, digest } = simulated([deployment("web", { requests: { memory: 10 * MI } })]);
  await digest();
  return [simulation];
}
