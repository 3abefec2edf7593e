import { describe, expect, it } from "vitest";
import { APPLICATIONS, STAGES } from "../../../shared/kubernetes/resources.ts";
import { stageHealthKind } from "../../../shared/kinds/stage-health/kind.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { A, afterPromotion, application, B, stage, syncedAt } from "./objects.ts";
import { PlayedArgoCD } from "./played-argo-cd.ts";
import { world } from "./world.ts";

const DEGRADED = { health: { status: "Degraded" } };
const STALE = { reconciledAt: "2026-03-01T10:00:09Z" };

async function following(options: Parameters<typeof world>[0] = {}, status = {}) {
  const it = world(options);
  it.put(application("web", A, status), stage("test"));
  await it.tick();
  return { ...it, status: () => it.followers()[0]!.status };
}

describe("following a Stage", () => {
  it.each([undefined, "hub"])("publishes each change once, with Argo CD in the cluster %s", async (cluster) => {
    const { editApplication, moment, eventTypes, annotations, sim } = await following({ argoCD: { cluster } });
    editApplication(DEGRADED);
    await moment();
    editApplication({ health: { message: "still" } });
    await moment();
    expect(eventTypes()).toEqual(["Healthy", "Unhealthy"]);
    expect(sim.events[1]!.detail).toMatchObject({
      owner: { kind: "Stage", namespace: "shop", name: "test" },
      data: { health: "Unhealthy", previous: "Healthy", freight: { names: ["f1"] } },
    });
    expect(annotations()).toMatchObject({
      "podless.dev/health": "Unhealthy",
      "podless.dev/health-message": expect.stringMatching(/is Degraded: still$/),
    });
  });

  it("is Healthy within seconds of stale health being renewed, though no change is announced", async () => {
    const { put, sim, editApplication, followers } = world({ feed: false });
    put(application("web", A, STALE), stage("test"));
    sim.send("StageHealth", { type: "tick", scheduledTime: "2030-01-01T00:00:00Z" });
    await sim.runFor(3 * SECOND);
    expect(followers()[0]!.status.health.status).toBe("Unknown");
    editApplication({ reconciledAt: "2026-03-01T10:00:11Z" });
    await sim.runFor(3 * SECOND);
    expect(followers()[0]!.status.health.status).toBe("Healthy");
  });

  it("backs off while health stays Progressing, and then leaves it to the resync", async () => {
    const { sim, prod, editApplication, tick, status } = await following(
      { feed: false },
      { health: { status: "Suspended" } },
    );
    await sim.runFor(60 * MINUTE);
    expect(prod.calls.filter(({ what }) => what === "Application").length).toBeLessThan(25);
    editApplication(syncedAt(A));
    await tick();
    expect(status().health.status).toBe("Healthy");
  });

  it("remembers when this Freight was first healthy, through scaling and an outage", async () => {
    const { editApplication, editStage, moment, status, prod, tick } = await following();
    const { firstHealthyAt, since } = status();
    expect(firstHealthyAt).toBe(since);
    prod.refuse = () => "Unreachable";
    await tick();
    prod.refuse = () => undefined;
    editApplication({ health: { status: "Progressing" } });
    await tick();
    expect(status()).toMatchObject({ firstHealthyAt, health: { status: "Progressing" } });
    expect(status().since > since).toBe(true);
    expect(status().history.map((change: any) => change.status)).toEqual(["Progressing", "Unknown", "Healthy"]);
    editStage({ status: afterPromotion({ freight: "f2", revision: B }) });
    await moment();
    expect(status().firstHealthyAt).toBeUndefined();
  });

  it("follows the Applications of a new Promotion, and keeps a short history", async () => {
    const { put, editStage, editApplication, moment, status } = await following();
    put(application("api"));
    editStage({ status: afterPromotion({ freight: "f2", app: "api" }) });
    for (let turn = 0; turn < 13; turn++) {
      await moment();
      editApplication(turn % 2 ? syncedAt(A) : DEGRADED, "api");
    }
    await moment();
    expect(status()).toMatchObject({ health: { status: "Unhealthy" }, history: { length: 10 } });
  });

  it("takes its annotations along when the label goes, and comes back with the label", async () => {
    const { editStage, moment, annotations, followers, tick } = await following();
    editStage({ metadata: { labels: { "podless.dev/enabled": null } } });
    await moment();
    expect([followers(), annotations()]).toEqual([[], undefined]);
    editStage({ metadata: { labels: { "podless.dev/enabled": "true" } } });
    await tick();
    expect(followers()).toHaveLength(1);
    expect(annotations()["podless.dev/health"]).toBe("Healthy");
  });

  it("ends when the Stage is deleted, and gives a namesake a run of its own", async () => {
    const { put, tick, sim } = await following({ feed: false });
    put(stage("test"));
    await tick();
    expect(sim.runs("StageHealth").map(({ status }) => status.phase)).toEqual(["Inconclusive", "Running"]);
  });

  it.each([false, true])("asks for a refresh of stale health only if configured to: %s", async (refresh) => {
    const { argo } = await following({ argoCD: { refresh } }, STALE);
    expect(argo.all(APPLICATIONS)[0].metadata.annotations).toEqual(
      refresh ? { "argocd.argoproj.io/refresh": "hard" } : undefined,
    );
    expect(argo.writes.filter(({ what }) => what === "Application")).toHaveLength(Number(refresh));
  });

  it.each(["Stage", "Application"])("is Unknown while the %s may not be read, and Healthy afterwards", async (kind) => {
    const { prod, tick, status, sim } = await following({ feed: false });
    prod.refuse = ({ what }) => (what === kind ? "Forbidden" : undefined);
    await tick();
    expect(status().message).toMatch(/^Unknown: .*Forbidden/);
    await sim.runFor(30 * MINUTE);
    prod.refuse = () => undefined;
    await tick();
    expect(status().health.status).toBe("Healthy");
  });

  it("repairs an annotation that someone has changed", async () => {
    const { editStage, tick, annotations } = await following({ feed: false }, DEGRADED);
    editStage({ metadata: { annotations: { "podless.dev/health": "Healthy" } } });
    await tick();
    expect(annotations()["podless.dev/health"]).toBe("Unhealthy");
  });
});

describe("waiting", () => {
  it.each([
    [{ stage: "test", freight: "f2" }, {}],
    [{ stage: "test", freight: "f2" }, DEGRADED],
    [{ stage: "test", revision: B }, {}],
    [{ app: "web", revision: B }, {}],
    [{ app: "web", revision: B }, DEGRADED],
  ])("for %j is not ended by the health of the one before (%j)", async (spec, before) => {
    const { request, sim, editStage, editApplication } = await following({ feed: false }, before);
    const status = await request({ ...spec, wait: "10m" });
    await sim.runFor(2 * MINUTE);
    editStage({ status: afterPromotion({ freight: "f2", revision: B }) });
    await sim.runFor(2 * MINUTE);
    expect(status().phase).toBe("Running");
    editApplication(syncedAt(B));
    await sim.runFor(11 * SECOND);
    expect(status().phase).toBe("Successful");
  });

  it("does not take the verdict that a follower already has", async () => {
    const { request, editApplication, status: followed } = await following({ feed: false });
    editApplication(DEGRADED);
    const status = await request({ stage: "test", wait: "1m" });
    expect([followed().health.status, status().phase]).toEqual(["Healthy", "Running"]);
  });

  it.each([
    [DEGRADED, "f1", "Failed", /is Degraded \(after waiting 5m\)$/],
    [{ health: { status: "Progressing" } }, "f1", "Inconclusive", /is Progressing/],
    [DEGRADED, "f2", "Inconclusive", /holds Freight f1, not f2/],
  ])("ends at its deadline with a verdict: %j for %s is %s", async (health, freight, phase, message) => {
    const { request, sim } = await following({}, health);
    const status = await request({ stage: "test", freight, wait: "5m" });
    await sim.runFor(5 * MINUTE - 2 * SECOND);
    expect(status().phase).toBe("Running");
    await sim.runFor(2 * SECOND);
    expect(status()).toMatchObject({ phase, message: expect.stringMatching(message) });
  });

  it("ends when its revision is superseded, but waits for a rollback to one that was superseded before", async () => {
    const { put, request, sim, editApplication } = world();
    const argo = new PlayedArgoCD({ id: A, image: "web:1", broken: true }, () => sim.now());
    put(structuredClone(argo.object));
    const during = await request({ app: "web", revision: A, wait: "10m" });
    editApplication(argo.push({ id: B, image: "web:2" }).sync().refresh().object.status);
    await sim.runFor(5 * SECOND);
    expect(during()).toMatchObject({ phase: "Inconclusive", reason: "Superseded" });
    expect((await request({ app: "web", revision: A, wait: "10m" }))().phase).toBe("Running");
  });

  it("ends at once for a Stage that can never have health", async () => {
    const { put, request } = world();
    put({ ...stage("test"), spec: {} });
    expect((await request({ stage: "test", wait: "10m" }))()).toMatchObject({
      phase: "Inconclusive",
      reason: "ControlFlow",
    });
  });
});

describe("judging once", () => {
  it.each([
    ["a missing Stage", ({ prod }: any) => prod.remove(STAGES, stage("test").metadata), /Stage "test" .* not found/],
    [
      "a missing Application",
      ({ prod }: any) => prod.remove(APPLICATIONS, application("web").metadata),
      /"web" .* not found/,
    ],
    ["no Stage CRD", ({ prod }: any) => prod.notServed.add("Stage"), /NotServed/],
    ["no Application CRD", ({ prod }: any) => prod.notServed.add("Application"), /NotServed/],
    [
      "a Stage of the wrong shape",
      ({ editStage }: any) => editStage({ status: { freightHistory: 7 } }),
      /status.freightHistory/,
    ],
    [
      "an Application of the wrong shape",
      ({ editApplication }: any) => editApplication({ reconciledAt: "noon" }),
      /"web"/,
    ],
    ["an impossible name", ({ put }: any) => put(stage("test", { app: "../secrets" })), /not a possible name/],
  ])("is Unknown with the cause for %s", async (_, spoil, cause) => {
    const it = world({ feed: false });
    it.put(application("web"), stage("test"));
    spoil(it);
    const status = (await it.request({ stage: "test" }))();
    expect(status).toMatchObject({ phase: "Inconclusive", health: { status: "Unknown" } });
    expect(status.message).toMatch(cause);
  });

  it("tells a namespace no more of another team's Application than of one that does not exist", async () => {
    const { put, request, argo } = world();
    const absent = await request({ app: "web" }, "billing");
    put(application("web"));
    const foreign = await request({ app: "web" }, "billing");
    expect([foreign().health, foreign().applications]).toEqual([absent().health, absent().applications]);
    argo.edit(APPLICATIONS, application("web").metadata, {
      metadata: { annotations: { "kargo.akuity.io/authorized-stage": "billing:test" } },
    });
    expect((await request({ app: "web" }, "billing"))().phase).toBe("Successful");
  });

  it("does not ask for an Application outside the configured namespaces", async () => {
    const { request, prod } = world();
    expect((await request({ app: "web", appNamespace: "kube-system" }))().message).toMatch(/applicationNamespaces/);
    expect(prod.calls).toEqual([]);
  });
});

it.each([
  [{}, /needs "stage" or "app"/],
  [{ stage: "a", app: "b" }, /together/],
  [{ app: "a", freight: "f" }, /is for a Stage/],
  [{ stage: "a", follow: true }, /unknown field "follow"/],
  [{ app: "a", revision: "" }, /spec.revision/],
  [{ app: "a", wait: "2d" }, /no more than 24h/],
])("refuses the request %j", (spec, message) => {
  expect(() => stageHealthKind.accept!(spec)).toThrow(message);
});
