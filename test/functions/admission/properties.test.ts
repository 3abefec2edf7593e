import fc from "fast-check";
import { expect, it } from "vitest";
import { fillDefaults } from "../../../cli/commands/admit/files.ts";
import { amountOf } from "../../../shared/base/quantity.ts";
import { limitRules, podSpecs, recommendations } from "./arbitraries.ts";
import { podOf, webhook } from "./webhook.ts";

const shares = ({ spec }: any) =>
  [...spec.initContainers, ...spec.containers].flatMap(({ resources: { requests = {}, limits = {} } = {} }: any) =>
    ["cpu", "memory"].map((name) => ({
      request: amountOf(requests[name] ?? limits[name] ?? "0"),
      limit: limits[name] === undefined ? undefined : amountOf(limits[name]),
    })),
  );

it("a second pass changes nothing, no request passes its limit, and only the ci profile lowers one", async () => {
  let patched = 0;
  const inputs = [podSpecs, recommendations, limitRules, fc.boolean(), fc.boolean()] as const;
  const property = fc.asyncProperty(...inputs, async (stated, recommended, limits, ci, mutateLimits) => {
    const spec = structuredClone(stated);
    fillDefaults({ spec }, limits);
    const settings = { profile: ci ? "ci" : undefined, mutateLimits };
    const { admit } = await webhook({ settings, recommended, facts: { limits } });
    const { after, patch } = await admit(podOf(spec));
    if (patch.length > 0) patched++;
    expect((await admit(after)).patch).toEqual([]);
    const before = shares({ spec });
    const isGuaranteed = (all: typeof before) => all.every(({ request, limit }) => limit && request === limit);
    expect(ci || !isGuaranteed(shares(after)) || isGuaranteed(before)).toBe(true);
    for (const [index, { request, limit }] of shares(after).entries()) {
      // A default limit can be below what was asked for, which is not ours to mend.
      expect(request <= (limit ?? request) || request <= before[index]!.request).toBe(true);
      expect(ci || request >= before[index]!.request).toBe(true);
      expect(limit === undefined || limit >= before[index]!.limit!).toBe(true);
      expect(mutateLimits || limit === before[index]!.limit).toBe(true);
    }
  });
  await fc.assert(property, { seed: 9, numRuns: 200 });
  expect(patched).toBeGreaterThan(70);
});
