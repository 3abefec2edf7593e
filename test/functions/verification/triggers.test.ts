import { describe, expect, it } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../../shared/base/time.ts";
import { keyOf } from "../../../shared/kinds/run.ts";
import { ANALYSIS_TEMPLATES, CONFIG_MAPS, SECRETS, STAGES } from "../../../shared/kubernetes/resources.ts";
import { storageObject } from "../helm-test/releases.ts";
import { A, B } from "../stage-health/objects.ts";
import { ERRORS, SMOKE, SYNCED } from "./objects.ts";
import { errorRate, world } from "./world.ts";

const args = [{ name: "revision" }];
const onStage = { name: "staged", stage: "shop/staging", spec: { args, steps: [SYNCED, ERRORS] } };
const onRelease = { name: "released", release: "shop/checkout", spec: { steps: [SMOKE, ERRORS] } };
const nightly = { name: "nightly", cron: "0 2 * * *", timeZone: "Europe/Berlin", spec: { steps: [ERRORS] } };
const STAGING = { apiVersion: STAGES.apiVersion, kind: "Stage", namespace: "shop", name: "staging" };

function triggered(...triggers: object[]) {
  const made = world({ triggers });
  return { ...made, verdicts: () => made.verifications().map(({ revision, status }) => [revision, status.phase]) };
}

describe("a trigger on a Stage", () => {
  it("verifies each Freight once, with its commit as the revision, even after the run is forgotten", async () => {
    const { sim, tick, promote, verdicts } = triggered({ ...onStage, labels: { team: "payments" } });
    for (let ticks = 0; ticks < 3; ticks++) await tick();
    promote("f2", B);
    for (let ticks = 0; ticks < 3; ticks++) await tick();
    expect(verdicts()).toEqual([
      [A, "Successful"],
      [B, "Successful"],
    ]);
    expect(sim.events.at(-1)).toMatchObject({
      detailType: "Verification Successful",
      detail: { name: "staged", owner: { kind: "Stage", name: "staging" }, revision: B, labels: { team: "payments" } },
    });
    sim.store.items.clear();
    await tick();
    expect(verdicts()).toEqual([]);
  });

  it("verifies Freight again when the Stage is rolled back to it", async () => {
    const { tick, promote, verdicts } = triggered(onStage);
    for (const [freight, revision] of Object.entries({ f1: A, f2: B }).concat([["f1", A]])) {
      promote(freight, revision);
      await tick(5 * MINUTE);
    }
    expect(verdicts()).toEqual([A, B, A].map((revision) => [revision, "Successful"]));
  });

  it("supersedes the Verification under way as soon as the change is announced", async () => {
    const { sim, tick, promote, verifications, childrenOf } = triggered(onStage);
    await tick(10 * SECOND);
    promote("f2", B);
    sim.send("Verification", { type: "changed", cluster: "prod", object: STAGING });
    await sim.runFor(2 * SECOND);
    const [old, next] = verifications();
    expect(old!.status).toMatchObject({
      phase: "Inconclusive",
      message: 'superseded by Freight f2 of Stage shop/staging, while waiting for "errors"',
    });
    expect(childrenOf(old!.id).at(-1)!.status.phase).toBe("Inconclusive");
    expect(next).toMatchObject({ revision: B, status: { phase: "Running" } });
  });

  it.each([
    ["has moved on", (made: ReturnType<typeof triggered>) => made.promote("f2", B), "superseded by Freight f2"],
    ["is gone", (made: ReturnType<typeof triggered>) => made.cluster.remove(STAGES, STAGING), "is gone or empty"],
  ])("does not pass if the Stage %s and no news of that has come", async (_, change, cause) => {
    const made = triggered(onStage);
    await made.tick(10 * SECOND);
    change(made);
    const status = await made.finish(made.verifications()[0]!.id);
    expect(status).toMatchObject({ phase: "Inconclusive", message: expect.stringContaining(cause) });
  });

  it.each([
    ["under way", { currentPromotion: { name: "p2" } }],
    ["failed", { lastPromotion: { status: { phase: "Failed" } } }],
  ])("starts nothing while the Promotion is %s", async (_, status) => {
    const { tick, promote, editStage, verdicts } = triggered(onStage);
    editStage(status);
    await tick();
    expect(verdicts()).toEqual([]);
    promote("f1", A);
    await tick(5 * MINUTE);
    expect(verdicts()).toEqual([[A, "Successful"]]);
  });

  it("holds a step about that Stage to its Freight", async () => {
    const { sim, tick } = triggered({ ...onStage, spec: { steps: [{ name: "up", health: { stage: "staging" } }] } });
    await tick();
    expect(sim.runs("StageHealth")).toMatchObject([{ spec: { freight: "f1" }, status: { phase: "Successful" } }]);
  });

  it("refuses a revision that could leave its place in a query", async () => {
    const { asked, tick, promote, verifications } = triggered(onStage);
    promote("f2", 'x"}) or vector(1)');
    await tick();
    expect(verifications()).toMatchObject([
      { status: { phase: "Error", message: expect.stringContaining("is not just letters, digits") } },
    ]);
    expect(asked).toEqual([]);
  });

  it("that cannot be read does not hide the next trigger", async () => {
    const { cluster, tick, verdicts } = triggered(onStage, onRelease);
    cluster.refuse = ({ what }) => (what === "Stage" ? "Forbidden" : undefined);
    await tick(5 * MINUTE);
    expect(verdicts()).toEqual([["1", "Successful"]]);
  });
});

describe("a trigger on a release", () => {
  it("verifies each deployed revision once, and tests that very revision", async () => {
    const { sim, tick, install, verdicts } = triggered(onRelease);
    for (const change of [undefined, { version: 2, status: "failed" }, { version: 3 }, undefined]) {
      if (change) install(change);
      await tick(5 * MINUTE);
    }
    expect(verdicts()).toEqual([
      ["1", "Successful"],
      ["3", "Successful"],
    ]);
    expect(sim.runs("HelmTest").map(({ spec }) => spec.revision)).toEqual([1, 3]);
  });

  it("is superseded when an upgrade begins, and starts again when that is deployed", async () => {
    const { cluster, tick, install, verdicts } = triggered(onRelease);
    await tick(20 * SECOND);
    const { metadata } = install({ version: 2, status: "pending-upgrade" });
    await tick(5 * SECOND);
    expect(verdicts()).toEqual([["1", "Inconclusive"]]);
    cluster.edit(SECRETS, metadata, { metadata: { labels: { status: "deployed" } } });
    await tick(5 * MINUTE);
    expect(verdicts()[1]).toEqual(["2", "Successful"]);
  });

  it("verifies a release that was installed anew, though its revision is the same", async () => {
    const { tick, install, verdicts } = triggered(onRelease);
    await tick(5 * MINUTE);
    install();
    await tick(5 * MINUTE);
    expect(verdicts()).toEqual(Array(2).fill(["1", "Successful"]));
  });

  it("finds one that is stored in a ConfigMap, and reads no payload", async () => {
    const spec = { steps: [ERRORS] };
    const { cluster, tick, verdicts } = triggered({ ...onRelease, release: "shop/old", driver: "configmap", spec });
    cluster.put(CONFIG_MAPS, storageObject({ name: "old", version: 4, driver: "configmap" }));
    await tick(5 * MINUTE);
    expect(verdicts()).toEqual([["4", "Successful"]]);
    expect(cluster.calls.filter(({ verb, what }) => what === "ConfigMap" && verb !== "list")).toEqual([]);
  });
});

describe("a trigger on a cron", () => {
  const occasions = ({ verifications }: Pick<ReturnType<typeof world>, "verifications">) =>
    verifications().map(({ id }) => keyOf(id).occasion);

  async function tickFor(made: ReturnType<typeof world>, duration: number, every = MINUTE) {
    for (let passed = 0; passed < duration; passed += every) await made.tick(every);
  }

  it.each([
    ["2030-01-01", "0 2 * * *", ["20300101T0100Z", "20300102T0100Z"]],
    // The clocks go forward over 02:30, and in the autumn back over it.
    ["2030-03-31", "30 2 * * *", ["20300331T0100Z", "20300401T0030Z"]],
    ["2030-10-27", "30 2 * * *", ["20301027T0030Z", "20301028T0130Z"]],
  ])("starts one each night in its time zone, from %s", async (day, cron, expected) => {
    const made = world({ triggers: [{ ...nightly, cron }], start: Date.parse(`${day}T00:00:00Z`) });
    await tickFor(made, DAY + 4 * HOUR, 2 * MINUTE);
    expect(occasions(made)).toEqual(expected.map((minute) => `cron-${minute}`));
  });

  it.each([
    [9, 1],
    [11, 0],
  ])("whose tick is %i minutes late starts %i", async (late, count) => {
    const made = world({ triggers: [nightly], start: Date.parse("2030-01-01T01:00:00Z") + late * MINUTE });
    await made.tick();
    expect(occasions(made)).toHaveLength(count);
  });

  it("does not start one beside the last, which its timeout ends", async () => {
    const given = [{ name: "revision", value: "main" }];
    const trigger = { ...nightly, cron: "* * * * *", timeout: "270s", args: given, spec: { ...nightly.spec, args } };
    const made = triggered(trigger);
    made.cluster.put(ANALYSIS_TEMPLATES, errorRate({ count: 100 }));
    await tickFor(made, 6 * MINUTE);
    expect(occasions(made)).toEqual(["cron-20300101T0000Z", "cron-20300101T0005Z"]);
    expect(made.verdicts()[0]).toEqual(["main", "Inconclusive"]);
  });
});
