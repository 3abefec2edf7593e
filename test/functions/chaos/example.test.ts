import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { ANALYSIS_TEMPLATES } from "../../../shared/kubernetes/resources.ts";
import { loadConfig } from "../../../shared/manifests/config-file.ts";
import { ROOT } from "../../lab/folders.ts";
import { simulate } from "./simulate.ts";

it("the example's configuration and guard allow a dry run on a Tuesday morning", async () => {
  const { chaos } = loadConfig(join(ROOT, "examples/chaos/podless.yaml")).config.clusters.prod!;
  const { cluster, start, finish } = simulate({
    groups: ["default"],
    chaos,
    start: Date.parse("2030-01-01T09:00:00Z"),
  });
  cluster.put(ANALYSIS_TEMPLATES, parse(readFileSync(join(ROOT, "examples/chaos/guard.yaml"), "utf8")));
  expect((await finish(await start("default"))).outcome).toBe("DryRun");
});
