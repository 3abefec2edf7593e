import { readFileSync } from "node:fs";
import jsonPatch from "fast-json-patch";
import { describe, expect, it } from "vitest";
import { planPod } from "../../../functions/admission/plan.ts";
import { shortfallsOf } from "../../../functions/admission/rules/explain.ts";
import { patchOf } from "../../../functions/admission/rules/patch.ts";
import { readPod } from "../../../functions/admission/rules/pod.ts";
import { amountOf } from "../../../shared/base/quantity.ts";
import { perResource } from "../../../shared/right-sizing/amounts.ts";
import { NO_CONSTRAINTS } from "../../../shared/right-sizing/constraints.ts";
import { policyOf } from "../../../shared/right-sizing/settings.ts";
import { podOf, webhook } from "./webhook.ts";

const cases: any[] = JSON.parse(readFileSync(new URL("../../fixtures/cases/admission.json", import.meta.url), "utf8"));

async function admitted(spec: object, { options, recommended }: any) {
  const policy = policyOf({
    profile: "ci",
    mutateLimits: options.mutateResourceLimits,
    cpu: { cap: options.cpuCap },
    memory: { cap: options.memoryCap },
    priorityClass: { name: options.priorityClassName, fromCpu: options.cpuPriorityScheduling },
  });
  const limits = options.limitRangeMax ? [{ type: "Container" as const, max: options.limitRangeMax }] : [];
  const amounts = (texts: any = {}) => perResource((name) => (name in texts ? amountOf(texts[name]) : undefined));
  const ours = Object.entries<any>(recommended).map(
    ([name, { requests, limits }]) => [name, { requests: amounts(requests), limits: amounts(limits) }] as const,
  );
  const pod = podOf(structuredClone(spec), { annotations: options.podAnnotations });
  const outcome = await planPod(readPod(pod, "shop"), policy, {
    constraints: async () => ({ facts: { ...NO_CONSTRAINTS, limits }, priorityClass: options.priorityClassName }),
    recommended: async () => new Map(ours),
    buildLabels: async () => undefined,
  });
  if (!("plan" in outcome)) return { spec, reported: [] };
  return {
    spec: jsonPatch.applyPatch(pod, patchOf(outcome.plan), true).newDocument.spec,
    reported: shortfallsOf(outcome.plan).map(({ container, resource }) => `${container}/${resource}`),
  };
}

describe("under the ci profile", () => {
  it.each(cases)("$name", async (given) => {
    const { spec, reported } = await admitted(given.podResourcesBefore, given);
    expect(spec).toEqual(given.podResourcesAfter);
    expect(reported).toEqual(given.underRequested);
    expect((await admitted(spec, given)).spec).toEqual(spec);
  });
});

describe("what users of other tools ran into", () => {
  it("a native sidecar is raised", async () => {
    const { admit } = await webhook({ recommended: { proxy: { memory: "128Mi" } } });
    const proxy = { name: "proxy", restartPolicy: "Always", resources: { requests: { memory: "64Mi" } } };
    const { after } = await admit(podOf({ initContainers: [proxy], containers: [{ name: "app" }] }));
    expect(after.spec.initContainers[0].resources).toEqual({ requests: { memory: "128Mi" } });
  });

  it("548861636 bytes are requested as 524Mi", async () => {
    const { admit } = await webhook({ recommended: { app: { memory: "548861636" } } });
    expect((await admit(podOf({ containers: [{ name: "app" }] }))).resources).toEqual({
      requests: { memory: "524Mi" },
    });
  });

  it("a LimitRange's maximum of 2Gi holds a recommendation of 3Gi", async () => {
    const facts = { limits: [{ type: "Container", max: { memory: "2Gi" } }] };
    const { admit } = await webhook({ facts, recommended: { app: { memory: "3Gi" } } });
    const resources = { requests: { memory: "1Gi" }, limits: { memory: "2Gi" } };
    const result = await admit(podOf({ containers: [{ name: "app", resources }] }));
    expect(result.resources).toEqual({ requests: { memory: "2Gi" }, limits: { memory: "2Gi" } });
  });
});
