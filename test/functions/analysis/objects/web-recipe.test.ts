import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse as parseYaml } from "yaml";
import { ROOT } from "../../../lab/folders.ts";
import { world } from "../world.ts";

const page = readFileSync(join(ROOT, "docs/reference/rollouts.md"), "utf8");
const [metric] = parseYaml(/```yaml\n(metrics:[^`]*)/.exec(page)![1]!).metrics;
const args = [
  { name: "podless", value: "http://proxy.invalid" },
  { name: "id", value: "prod/shop/AnalysisRun/canary/1" },
];

describe.each([
  ["as it is written", metric],
  ["where an older CRD drops consecutiveSuccessLimit", { ...metric, consecutiveSuccessLimit: undefined }],
])("the manual's recipe for polling podless, %s", (_, recipe) => {
  it.each([
    ["Successful", "Successful"],
    ["Failed", "Failed"],
    ["Error", "Failed"],
    ["Inconclusive", "Inconclusive"],
    ["Running", "Inconclusive"],
  ])("takes a run that becomes %s for %s", async (phase, verdict) => {
    let polls = 0;
    const { finish } = world({ answer: () => ({ status: { phase: ++polls > 3 ? phase : "Running" } }) });
    expect((await finish({ args, metrics: [recipe] })).phase).toBe(verdict);
  });
});
