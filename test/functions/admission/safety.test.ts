import { describe, expect, it } from "vitest";
import { NO_CONSTRAINTS, withObject } from "../../../shared/right-sizing/constraints.ts";
import { podOf, webhook } from "./webhook.ts";

const specOf = (resources?: object) => ({ containers: [{ name: "app", resources }] });

it("a DaemonSet's pod is only reported, unless it opts in", async () => {
  const { admit } = await webhook({ key: "shop/DaemonSet/agent", recommended: { app: { memory: "900Mi" } } });
  const ownerReferences = [{ kind: "DaemonSet", name: "agent", controller: true }];
  const spec = specOf({ requests: { memory: "100Mi" } });
  expect(await admit(podOf(spec, { ownerReferences }))).toMatchObject({
    patch: [],
    warnings: [expect.stringContaining("from 100Mi to 900Mi, but a DaemonSet must opt in")],
  });
  const { resources } = await admit(podOf(spec, { ownerReferences, annotations: { "podless.dev/scale": "true" } }));
  expect(resources.requests.memory).toBe("900Mi");
});

it.each([
  ["does not follow usage", { memory: "884Mi" }, "884Mi", "1Gi"],
  ["doubles after an OOM kill", { memory: "1229Mi", killedAt: "1Gi" }, "1229Mi", "2Gi"],
  ["stays there while a JVM fills the new room", { memory: "1767Mi", killedAt: "1Gi" }, "1767Mi", "2Gi"],
])("with mutateLimits, a memory limit %s", async (_, app, request, limit) => {
  const { admit } = await webhook({ settings: { mutateLimits: true }, recommended: { app } });
  const { resources } = await admit(podOf(specOf({ requests: { memory: "512Mi" }, limits: { memory: "1Gi" } })));
  expect(resources).toEqual({ requests: { memory: request }, limits: { memory: limit } });
});

it.each([
  [
    { cpu: "500m", memory: "1Gi" },
    { cpu: "999m", memory: "1Gi" },
  ],
  [
    { cpu: "1", memory: "512Mi" },
    { cpu: "1", memory: "1023Mi" },
  ],
  [
    { cpu: "500m", memory: "512Mi" },
    { cpu: "999m", memory: "1Gi" },
  ],
])("raising %j does not make the pod Guaranteed", async (requests, expected) => {
  const { admit } = await webhook({ recommended: { app: { cpu: "2", memory: "2Gi" } } });
  const { after, resources } = await admit(podOf(specOf({ requests, limits: { cpu: "1", memory: "1Gi" } })));
  expect(resources.requests).toEqual(expected);
  expect((await admit(after)).patch).toEqual([]);
});

describe("a quota", () => {
  const burstable = { requests: { memory: "64Mi" } };
  it.each([
    [{ hard: { services: "1", pods: "9" } }, burstable, false],
    [{ hard: { "requests.cpu": "4", "limits.memory": "8Gi" } }, burstable, false],
    [{ hard: { memory: "8Gi" } }, burstable, true],
    [{ hard: { "requests.memory": "8Gi" } }, burstable, true],
    [{ hard: { pods: "9" }, scopes: ["NotBestEffort"] }, burstable, false],
    [{ hard: { pods: "9" }, scopes: ["NotBestEffort"] }, undefined, true],
  ])("of %j holds back the memory of %j: %s", async (spec, resources, isHeld) => {
    const facts = withObject(NO_CONSTRAINTS, "ResourceQuota", { spec });
    const { admit } = await webhook({ facts, recommended: { app: { memory: "128Mi" } } });
    expect((await admit(podOf(specOf(resources)))).patch.length === 0).toBe(isHeld);
  });
});
