import { describe, expect, it } from "vitest";
import type { Resource } from "../../../shared/kubernetes/cluster.ts";
import { LIMIT_RANGES, NAMESPACES, PRIORITY_CLASSES, RESOURCE_QUOTAS } from "../../../shared/kubernetes/resources.ts";
import { AUTOSCALERS } from "../../../shared/right-sizing/constraints.ts";
import { CLUSTER_FACTS, NAMESPACE_CONSTRAINTS } from "../../../shared/right-sizing/records.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { simulated, START } from "./simulated.ts";

const labels = { "podless.dev/enabled": "true" };
const inShop = { namespace: "shop", name: "one" };

async function started() {
  const world = simulated([], { prometheus: undefined, profile: "ci" }, { ticks: true });
  for (const name of ["shop", "kube-system"]) world.cluster.put(NAMESPACES, { metadata: { name, labels } });
  world.cluster.put(NAMESPACES, { metadata: { name: "billing" } });
  await world.simulation.runFor(MINUTE);
  return {
    ...world,
    facts: async (name = "shop") => (await world.stored(NAMESPACE_CONSTRAINTS, name))?.value,
    async announce({ apiVersion, kind }: Resource, name: { name: string }, before?: { exists: boolean }) {
      const object = { apiVersion, kind, ...name };
      world.simulation.send("RecommendationRun", { type: "changed", cluster: "prod", object, before });
      await world.simulation.runFor(SECOND / 2);
    },
  };
}

describe("the facts that the webhook goes by", () => {
  it("are kept only for namespaces that opt in, and are written only when they change", async () => {
    const { facts, stored, simulation, cluster } = await started();
    expect([await facts("billing"), await facts("kube-system")]).toEqual([undefined, undefined]);
    const before = await stored(NAMESPACE_CONSTRAINTS, "shop");
    await simulation.runFor(11 * MINUTE);
    expect(await stored(NAMESPACE_CONSTRAINTS, "shop")).toEqual(before);
    expect(cluster.calls.filter(({ what }) => what === "Namespace")).toHaveLength(3);

    cluster.remove(NAMESPACES, { name: "shop" });
    await simulation.runFor(6 * MINUTE);
    expect(await facts()).toBeUndefined();
  });

  it("follow LimitRanges and autoscalers by the resync alone", async () => {
    const { facts, simulation, cluster } = await started();
    const limits = [{ type: "Pod", max: { cpu: "2" } }, { type: "PersistentVolumeClaim" }];
    cluster.put(LIMIT_RANGES, { metadata: inShop, spec: { limits } });
    const metrics = [
      { resource: { name: "cpu" } },
      { containerResource: { name: "memory", container: "app" } },
      { pods: {} },
    ];
    cluster.put(AUTOSCALERS, { metadata: inShop, spec: { scaleTargetRef: { kind: "Rollout", name: "web" }, metrics } });
    await simulation.runFor(6 * MINUTE);
    expect(await facts()).toEqual({
      limits: [limits[0]],
      hasQuota: false,
      autoscaled: [
        { owner: "Deployment/web", resource: "cpu" },
        { owner: "Deployment/web", resource: "memory", container: "app" },
      ],
    });
  });

  it("follow a change at once, even one that is announced before it is stored", async () => {
    const { facts, announce, cluster, simulation, stored } = await started();
    await announce(RESOURCE_QUOTAS, inShop, { exists: false });
    cluster.put(RESOURCE_QUOTAS, { metadata: inShop });
    await simulation.runFor(5 * SECOND);
    expect((await facts()).hasQuota).toBe(true);

    const name = "high-priority-nonpreempting";
    cluster.put(PRIORITY_CLASSES, { metadata: { name } });
    await announce(PRIORITY_CLASSES, { name });
    expect((await stored(CLUSTER_FACTS, "-")).value.priorityClass).toBe(name);
  });

  it("are not vouched for while a part of them cannot be read", async () => {
    const { cluster, simulation, stored } = await started();
    cluster.refuse = ({ what }) => (what === "ResourceQuota" ? "Forbidden" : undefined);
    await simulation.runFor(30 * MINUTE);
    expect((await stored(CLUSTER_FACTS, "-")).value.checkedAt).toBeLessThan(START + MINUTE);
  });
});
