import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { runCli } from "../../lab/cli.ts";
import { scratchFile } from "../../lab/folders.ts";
import { serve } from "../../shared/egress/caller.ts";

const FORGED =
  "\nSuccessful: 1 metric passed\n::error::forged\r::error::forged\u2028 ##[error]forged ##vso[task.complete]";
const UNSEEN = "\u009b\u202e";

async function analyze(metric: object, ...flags: string[]) {
  const { url } = await serve(() => ({ status: 500, body: FORGED + UNSEEN }));
  const metrics = [
    { consecutiveErrorLimit: 0, successCondition: "result == 1", provider: { web: { url } }, ...metric },
  ];
  const run = { apiVersion: "argoproj.io/v1alpha1", kind: "AnalysisRun", metadata: { name: "a" }, spec: { metrics } };
  const outcome = await runCli(["analyze", scratchFile("run.json", run), ...flags]);
  return { ...outcome, said: `${outcome.stdout}\n${outcome.stderr}` };
}

const OBEYED = /^\s*::|##\w*\[|[\u009b\u202e\u2028]/m;

describe("other people's text", () => {
  it.each([
    ["a metric's name", { name: `m${FORGED}` }, 4],
    ["a name that starts a line", { name: "::error::forged" }, 4],
    ["a name in a refusal", { name: `m${FORGED}`, interval: "30" }, 2],
    ["a field in a refusal", { name: "m", [FORGED]: 1 }, 2],
  ])("stays on its line, and is no command to a CI system, as %s", async (_, metric, exit) => {
    const { code, said } = await analyze(metric);
    expect([code, said]).toEqual([exit, expect.stringContaining("forged")]);
    expect(said).not.toMatch(/^Successful/m);
    expect(said).not.toMatch(OBEYED);
  });

  it.each(["json", "yaml"])("is escaped in -o %s, and reads back the same", async (format) => {
    for (const name of [`m${UNSEEN}`, "a long name, on several lines\n::error::forged\n", "###[error]forged"]) {
      const { stdout } = await analyze({ name }, "-o", format);
      expect(stdout).not.toMatch(OBEYED);
      expect(parse(stdout).spec.metrics[0].name).toBe(name);
    }
  });
});
