import type { HelmTest } from "../../../shared/kinds/helm-test/kind.ts";
import { nothingRan, type HookRun } from "../../../shared/kinds/helm-test/status.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import type { TestCase, TestSuite } from "../../reports/junit.ts";
import { hookDuration } from "../../views/helm-test.ts";

/** A case for each hook, and one for the run where the hooks alone would make it look better than it was. */
export function suiteOf({ id, spec, status, createdAt, endedAt }: HelmTest): TestSuite {
  const { phase, message = `the run is still ${phase}`, hooks = [], release } = status;
  const cases = hooks.map(caseOf);
  if (nothingRan(status)) cases.push({ name: "helm test", result: "skipped", message });
  else if (phase !== "Successful" && phase !== "Failed") cases.push({ name: "helm test", result: "error", message });
  return {
    name: `${keyOf(id).namespace}/${spec.release}`,
    startedAt: createdAt,
    duration: endedAt === undefined ? undefined : endedAt - createdAt,
    properties: {
      run: id,
      ...(release && { revision: String(release.version), chart: `${release.chart.name}@${release.chart.version}` }),
    },
    cases,
  };
}

function caseOf(hook: HookRun): TestCase {
  const { kind, name, phase, message, logs = [] } = hook;
  const output = logs.map(({ pod, container, text }) => `==> ${pod} ${container} <==\n${text}`).join("\n");
  const common = { name: `${kind} ${name}`, duration: hookDuration(hook), output };
  if (phase === "Succeeded") return { ...common, result: "passed" };
  if (phase === "Failed") return { ...common, result: "failure", message };
  return { ...common, result: "skipped", message: phase === undefined ? "it did not run" : "it was cut short" };
}
