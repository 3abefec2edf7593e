import { expect, it, vi } from "vitest";
import { APPLICATIONS, STAGES } from "../../../shared/kubernetes/resources.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { A, afterPromotion, application, B, stage, syncedAt } from "./objects.ts";
import { PlayedArgoCD } from "./played-argo-cd.ts";
import { world } from "./world.ts";

it("whatever goes wrong, one follower ends up with the truth, and its events form an unbroken chain", () =>
  forSeeds(40, async (seed) => {
    const { sim, put, editApplication, editStage, followers, annotations } = world({
      seed,
      faultRate: 0.05,
      ticks: true,
    });
    put(application("web"), stage("test"));
    const label = (value: string | null) => editStage({ metadata: { labels: { "podless.dev/enabled": value } } });
    let healthy = true;
    for (let turn = 0; turn < 8; turn++) {
      await sim.runFor(sim.random() * 40 * SECOND);
      healthy = sim.random() < 0.5;
      editApplication({ health: { status: healthy ? "Healthy" : "Degraded" } });
      label(sim.random() < 0.15 ? null : "true");
    }
    label("true");
    sim.faultRate = 0;
    await sim.runFor(15 * MINUTE);

    const truth = healthy ? "Healthy" : "Unhealthy";
    expect(followers().map(({ status }) => status.health.status)).toEqual([truth]);
    expect(annotations()["podless.dev/health"]).toBe(truth);
    const changes = sim.events
      .map(({ detail }) => detail)
      .filter(({ runId }) => runId === followers()[0]!.id)
      .sort((a, b) => a.time.localeCompare(b.time));
    const states = changes.map(({ data }) => data.health);
    expect(changes.map(({ data }) => data.previous)).toEqual([undefined, ...states.slice(0, -1)]);
    expect(states.at(-1)).toBe(truth);
    sim.checkInvariants();
  }));

it("whatever goes wrong, a wait passes only once its own revision is running, and never if it was stopped", async () => {
  const phases = new Set<string>();
  await forSeeds(80, async (seed) => {
    const { sim, put, request, editApplication, editStage } = world({ seed, faultRate: 0.05 });
    put(application("web"), { ...stage("test"), metadata: { name: "test", namespace: "shop" } });
    const status = await request({
      ...(seed % 2 ? { stage: "test", freight: "f2" } : { app: "web", revision: B }),
      wait: "5m",
    });
    const good = sim.random() < 0.7;
    if (sim.random() < 0.2) sim.after(sim.random() * 3 * MINUTE, () => sim.stop(status.id));
    for (const change of [
      () => editApplication({ sync: { status: "OutOfSync", revision: B } }),
      () => editStage({ status: afterPromotion({ freight: "f2", revision: B }) }),
      () => editApplication({ operationState: { phase: "Running", finishedAt: null } }),
      () => editApplication({ ...syncedAt(B), reconciledAt: "2026-03-01T10:00:09Z" }),
      () => editApplication({ ...syncedAt(B), health: { status: good ? "Healthy" : "Degraded" } }),
    ]) {
      await sim.runFor(sim.random() * MINUTE);
      expect(status().phase).not.toBe("Successful");
      change();
    }
    await sim.runUntil();
    if (!good) expect(status().phase).not.toBe("Successful");
    phases.add(status().phase);
    sim.checkInvariants();
  });
  expect([...phases]).toEqual(expect.arrayContaining(["Successful", "Failed", "Inconclusive"]));
});

it("however Argo CD's loops interleave, a revision that never starts does not pass, and a good one does", () =>
  forSeeds(80, async (seed) => {
    const { sim, put, request, editApplication } = world({ seed, faultRate: 0.02 });
    const argo = new PlayedArgoCD({ id: A, image: "web:1" }, () => sim.now());
    const broken = seed % 4 !== 0;
    put(structuredClone(argo.object));
    const status = await request({ app: "web", revision: B, wait: "30m", ...(seed % 3 === 0 && { allowDrift: true }) });
    // A sync that a person orders may come before Argo CD has seen the commit.
    const seenFirst = sim.random() < 0.7;
    for (const change of [
      () => (seenFirst ? argo.push({ id: B, image: "web:2", broken }) : argo).refresh(),
      () => argo.push({ id: B, image: "web:2", broken }).sync(),
      () => argo.refresh(),
      () => argo.finishRollout(),
    ]) {
      expect(status().phase).not.toBe("Successful");
      editApplication(structuredClone(change().object.status));
      await sim.runFor(sim.random() * (sim.random() < 0.6 ? 0.3 : 20) * SECOND);
    }
    sim.faultRate = 0;
    await sim.runUntil();
    expect(status().phase).toBe(broken ? "Inconclusive" : "Successful");
    sim.checkInvariants();
  }));

it("a resync of 1,000 unchanged Stages makes three lists, reads no run and writes nothing", async () => {
  const { sim, prod, put, tick, followers, editApplication, annotations } = world({ feed: false });
  for (let index = 0; index < 1000; index++) {
    const health = { status: index % 10 === 0 ? "Degraded" : "Healthy" };
    put(application(`app-${index}`, undefined, { health }), stage(`stage-${index}`, { app: `app-${index}` }));
  }
  while (followers().length < 1000 || sim.queued.size > 0) await tick();

  const [reads, writes] = [vi.spyOn(sim.store, "read"), vi.spyOn(sim.store, "write")];
  const records = vi.spyOn(sim.records, "put");
  prod.calls.length = 0;
  await tick();
  expect([reads, writes, records].map(({ mock }) => mock.calls.length)).toEqual([0, 0, 0]);
  expect(prod.calls.map(({ verb, what }) => `${verb} ${what}`)).toEqual(
    [STAGES, STAGES, APPLICATIONS].map(({ kind }) => `list ${kind}`),
  );

  editApplication({ health: { status: "Missing" } }, "app-7");
  await tick();
  expect(annotations("stage-7")["podless.dev/health"]).toBe("Unhealthy");
  expect(new Set(writes.mock.calls.map(([item]) => item.run.id)).size).toBe(1);
});
