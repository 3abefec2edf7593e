import fc from "fast-check";
import { expect, it } from "vitest";
import { amountText, RESOURCES } from "../../../shared/right-sizing/amounts.ts";
import { changeRules, changesFor, running } from "../../../shared/right-sizing/change.ts";
import { lowestSafe } from "../../../shared/right-sizing/fit.ts";
import type { Sizing } from "../../../shared/right-sizing/records.ts";

const RULES = changeRules({});

function changed(sizings: { cpu?: Sizing; memory?: Sizing }) {
  const changes = changesFor(sizings, { cpu: running(sizings.cpu), memory: running(sizings.memory) }, RULES);
  return RESOURCES.map((resource) =>
    Object.values(changes[resource])
      .map((value) => (typeof value === "bigint" ? amountText(resource, value) : value))
      .join(" "),
  );
}

const idle = { requested: "1", recommended: "100m", peak: "120m" };

it.each<[string, Sizing, string]>([
  ["is raised all the way", { requested: "100m", recommended: "803m" }, "810m"],
  ["is raised no further than its limit", { requested: "100m", limit: "500m", recommended: "803m" }, "500m limit"],
  ["is raised no further than the cap", { requested: "8", recommended: "14" }, "10 cap"],
  ["stays if it is a little short", { requested: "1", recommended: "1040m" }, ""],
  ["stays if it is a little high", { requested: "1", recommended: "850m", peak: "1" }, ""],
  ["is lowered by at most half", idle, "500m step"],
  ["is lowered to the recommendation", { ...idle, requested: "150m" }, "100m"],
  ["keeps a third of a start-up's peak", { ...idle, peak: "2100m" }, "700m"],
  ["stays without enough history", { ...idle, shortHistory: true }, "history"],
  ["stays if it was throttled", { ...idle, throttled: true }, "throttling"],
  ["stays if an autoscaler scales on it", { ...idle, autoscaled: true }, "autoscaler"],
  ["is not raised under an autoscaler either", { ...idle, requested: "10m", autoscaled: true }, "autoscaler"],
  ["stays without a recommendation", { requested: "1" }, ""],
])("a CPU request %s", (_, cpu, expected) => {
  expect(changed({ cpu })[0]).toBe(expected);
});

const killed = { recommended: "1229Mi", peak: "900Mi", oomKilled: true, killedAt: "1Gi" } as const;

it.each<[string, Sizing, string]>([
  ["takes along the limit that killed it", { ...killed, requested: "512Mi", limit: "1Gi" }, "1248Mi 1248Mi"],
  ["is not lowered after a kill", { ...killed, requested: "8Gi" }, "oomKill"],
  ["leaves a limit that has not killed it", { requested: "1Gi", limit: "1Gi", recommended: "1150Mi" }, "limit"],
  ["holds the peak, whatever the quantile", { requested: "1Gi", recommended: "200Mi", peak: "800Mi" }, "800Mi"],
])("a memory request %s", (_, memory, expected) => {
  expect(changed({ memory })[1]).toBe(expected);
});

it("a Guaranteed container's limits come down too, with room above the peak, and it keeps whole cores", () => {
  const cpu = { requested: "4", limit: "4", recommended: "1", peak: "1500m" };
  const memory = { requested: "1Gi", limit: "1Gi", recommended: "460Mi", peak: "400Mi" };
  expect(changed({ cpu, memory })).toEqual(["3 3", "600Mi 600Mi"]);
});

it("a raise that someone has committed and not yet deployed is not undone", () => {
  const stated = { cpu: running({ requested: "4" }), memory: {} };
  expect(changesFor({ cpu: idle }, stated, RULES).cpu).toEqual({ heldBy: "undeployed" });
});

it("the QoS class stays, a step is bounded and safe, and a second run changes nothing", () => {
  const sizing = (unit: string) =>
    fc
      .record({
        request: fc.oneof(fc.integer({ min: 1, max: 4000 }), fc.constantFrom(1000, 2000, 4000)),
        headroom: fc.constantFrom(0, 0, 0, 20, 500, undefined),
        need: fc.integer({ min: 10, max: 3000 }),
        spike: fc.constantFrom(1, 2, 6),
        isKilled: fc.boolean(),
      })
      .map(({ request, headroom, need, spike, isKilled }): Sizing => {
        const limit = headroom === undefined ? undefined : `${request + headroom}${unit}`;
        const kill = unit === "Mi" && isKilled && ({ oomKilled: true, killedAt: limit } as const);
        return {
          requested: `${request}${unit}`,
          limit,
          recommended: `${need}${unit}`,
          peak: `${need * spike}${unit}`,
          ...kill,
        };
      });
  const counts = { raised: 0, lowered: 0 };
  const property = fc.property(sizing("m"), sizing("Mi"), (cpu, memory) => {
    const sizings = { cpu, memory };
    const before = { cpu: running(cpu), memory: running(memory) };
    const changes = changesFor(sizings, before, RULES);
    const after = { cpu: { ...before.cpu, ...changes.cpu }, memory: { ...before.memory, ...changes.memory } };
    const isGuaranteed = (stated: typeof before) => RESOURCES.every((one) => stated[one].request === stated[one].limit);
    expect(isGuaranteed(after)).toBe(isGuaranteed(before));
    for (const resource of RESOURCES) {
      const [from, to] = [before[resource].request!, after[resource].request!];
      expect(to).toBeLessThanOrEqual(after[resource].limit ?? to);
      expect(2n * to).toBeGreaterThanOrEqual(from);
      if (to < from) expect(to).toBeGreaterThanOrEqual(lowestSafe(resource, sizings[resource]));
      if (to !== from) counts[to < from ? "lowered" : "raised"]++;
      expect(changesFor(sizings, after, RULES)[resource].request).toBeUndefined();
    }
  });
  fc.assert(property, { seed: 23, numRuns: 3000 });
  expect(Math.min(counts.raised, counts.lowered)).toBeGreaterThan(300);
});
