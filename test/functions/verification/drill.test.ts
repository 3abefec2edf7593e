import { describe, expect, it } from "vitest";
import { RELEASE_TALLIES } from "../../../shared/controller/tallies.ts";
import { PODS } from "../../../shared/kubernetes/resources.ts";
import { vouchedWorkload } from "../../../shared/kinds/verification/drill-target.ts";
import { world as rollbackWorld } from "../rollback/world.ts";
import { SMOKE, SURVIVES } from "./objects.ts";
import { world } from "./world.ts";

const NOT_CHECKOUT = { metadata: { labels: { "app.kubernetes.io/instance": "cart" } } };

describe("a Verification's drill", () => {
  it.each([0, 1])("takes a node of the release that it vouches for, and not node %d", async (other) => {
    const { cluster, nodes, start, finish } = world();
    const pods = cluster.all(PODS);
    cluster.edit(PODS, pods[other].metadata, NOT_CHECKOUT);
    expect((await finish(start({ steps: [SMOKE, SURVIVES] }))).phase).toBe("Successful");
    expect(nodes.removed).toEqual([pods[1 - other].spec.nodeName]);
  });

  it("is no pass if the group hosts none of that release, unless the step names another workload", async () => {
    const { cluster, nodes, start, finish } = world();
    for (const { metadata } of cluster.all(PODS)) cluster.edit(PODS, metadata, NOT_CHECKOUT);
    expect(await finish(start({ steps: [SMOKE, SURVIVES] }))).toMatchObject({
      phase: "Inconclusive",
      message: expect.stringContaining("no node of the group hosts a pod of shop/release/checkout"),
    });
    expect(nodes.evicted).toEqual([]);
    const chaos = { group: "default", select: { workload: "shop/deploy/web" } };
    expect((await finish(start({ steps: [SMOKE, { ...SURVIVES, chaos }] }))).phase).toBe("Successful");
  });

  it("of a pods group takes that group's own pods", async () => {
    const chaos = { dryRun: false, groups: [{ name: "default", pods: "shop/deploy/web" }] };
    const { nodes, start, finish } = world({ settings: { chaos } });
    expect((await finish(start({ steps: [SMOKE, SURVIVES] }))).phase).toBe("Successful");
    expect(nodes).toMatchObject({ evicted: { length: 1 }, removed: [] });
  });

  it("with a selector that is wrong is refused before any step", async () => {
    const chaos = { group: "default", select: { labels: "a b" } };
    const { start, finish } = world();
    expect(await finish(start({ steps: [{ ...SURVIVES, chaos }] })).then(({ message }) => message, String)).toMatch(
      /select.labels: must be a label selector/,
    );
  });

  const placed = (step: object) => ({ step: { name: "x", ...step }, placement: { namespace: "shop" } });
  const steps = [
    { helmTest: { release: "store" } },
    { health: { workload: "hr/store" } },
    { health: { workload: "sts/db" } },
  ];
  it.each<[object[], any, string | undefined]>([
    [steps, undefined, "shop/statefulset/db"],
    [steps, { kind: "Workload", type: "rollout", namespace: "pay", name: "api" }, "pay/rollout/api"],
    [steps, { kind: "Release", namespace: "flux-system", name: "store" }, "shop/release/store"],
    [[{ health: { app: "store" } }], { kind: "Stage", namespace: "shop", name: "prod" }, undefined],
  ])("is aimed by its trigger, then its health steps, then its Helm tests: %#", (given, source, expected) =>
    expect(vouchedWorkload(given.map(placed), source)).toBe(expected),
  );
});

it("the report counts the releases that were verified, caught and rolled back", async () => {
  const made = rollbackWorld();
  for (const image of ["good-1", "good-2", "crash-3"]) await made.release(image);
  const { value } = (await made.sim.records.get(RELEASE_TALLIES, { group: "prod", name: "2030-01-01" }))!;
  expect(value.figures).toMatchObject({
    verified: made.verifications().length,
    caught: 1,
    rolledBack: 1,
    latestCaught: [{ name: "web", revision: "3", rollback: "RolledBack", reason: expect.stringContaining("failed") }],
  });
});
