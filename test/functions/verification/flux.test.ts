import { describe, expect, it } from "vitest";
import { verificationReconciler } from "../../../functions/verification/reconciler.ts";
import { MINUTE } from "../../../shared/base/time.ts";
import { HELM_RELEASES, JOBS, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { fluxStatus, pack, releaseIn, storageObject } from "../helm-test/releases.ts";
import { ERRORS, jobHook, SMOKE } from "./objects.ts";
import { world } from "./world.ts";

const onRelease = { name: "released", release: "shop/checkout", spec: { steps: [SMOKE] } };

describe("a release whose tests Flux runs too", () => {
  const metadata = { namespace: "shop", name: "checkout" };
  const snapshot = { ...fluxStatus().history[0], name: "checkout" };

  function managed(status: object, spec = {}) {
    const made = world({ triggers: [onRelease] });
    made.cluster.put(HELM_RELEASES, { metadata, spec: { test: { enable: true }, ...spec }, status });
    return made;
  }

  it.each([
    ["has yet to record the revision", []],
    ["is testing", [snapshot]],
  ])("is left alone while Flux %s", async (_, history) => {
    const { cluster, sim, tick, verifications } = managed({ history });
    await tick(2 * MINUTE);
    expect(cluster.calls.filter(({ what }) => what === JOBS.kind)).toEqual([]);
    expect(sim.runs("HelmTest")[0]!.status.message).toMatch(/Flux.* HelmRelease shop\/checkout/);
    cluster.edit(HELM_RELEASES, metadata, { status: { history: [{ ...snapshot, testHooks: {} }] } });
    await sim.runFor(2 * MINUTE);
    expect(verifications()[0]!.status.phase).toBe("Successful");
  });

  it("ends as an Error that names Flux if its result never comes", async () => {
    const { start, finish } = managed({ history: [snapshot] });
    expect(await finish(start({ steps: [SMOKE] }))).toMatchObject({
      phase: "Error",
      message: expect.stringContaining("Flux"),
    });
  });

  it.each([
    ["has given up", { conditions: [{ type: "Stalled", status: "True" }] }, {}],
    ["is suspended", {}, { suspend: true }],
    ["manages another release", { history: [] }, { releaseName: "cart" }],
  ])("is tested at once if Flux %s", async (_, status, spec) => {
    const { tick, verifications } = managed({ history: [snapshot], ...status }, spec);
    await tick();
    expect(verifications()[0]!.status.phase).toBe("Successful");
  });
});

it.each([
  ["failed", "Rollback to 1", "revision 3 is a rollback to revision 1 from revision 2, which failed: 1 step passed"],
  ["superseded", "Rollback to 1", "revision 3 is a rollback to revision 1 from revision 2: 1 step passed"],
  ["failed", "Upgrade complete", "1 step passed"],
])("after a %s revision, the verdict on %j says whether it is a rollback", async (status, description, message) => {
  const { cluster, sim, install, tick } = world({ triggers: [onRelease] });
  install({ version: 2, status });
  const release = releaseIn(storageObject({ name: "checkout", version: 3, hooks: [jobHook()] }));
  const payload = pack(JSON.stringify({ ...release, info: { status: "deployed", description } }));
  cluster.put(SECRETS, storageObject({ name: "checkout", version: 3, payload }));
  await tick(5 * MINUTE);
  expect(sim.events.at(-1)).toMatchObject({ detailType: "Verification Successful", detail: { message } });
});

it("doctor fails a trigger whose release is stored elsewhere, and names the remedy", async () => {
  const spec = { steps: [ERRORS] };
  const triggers = [onRelease, { name: "cross", release: "shop/cross", spec }];
  const { cluster, sim } = world({ triggers });
  cluster.put(SECRETS, storageObject({ name: "cross", storageNamespace: "flux-system" }));
  const context: any = { config: sim.runtime.config, cluster: () => Promise.resolve(cluster) };
  expect(
    await verificationReconciler({ deployed: false, env: {}, secrets: [] }).doctor!("prod", context),
  ).toMatchObject([
    { outcome: "ok" },
    {
      outcome: "failed",
      message: expect.stringMatching(/"cross".*shop\/cross/),
      remedy: expect.stringMatching(/storageNamespace.*crossNamespaceFrom/),
    },
  ]);
});
