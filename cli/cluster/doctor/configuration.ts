import { needsCluster } from "../../../shared/cluster/rights.ts";
import type { Definition } from "../../../shared/definition.ts";
import type { CheckResult } from "../../../shared/doctor/finding.ts";
import type { Configuration } from "../../configuration.ts";
import { isForStack } from "./from-here.ts";

const check = "configuration";

/** What is valid, and still unlikely to be meant. What is invalid has been refused by now, with its line. */
export function checkConfiguration({ config, file }: Configuration, definitions: readonly Definition[]): CheckResult[] {
  const names = Object.keys(config.clusters);
  if (names.length === 0) {
    const message =
      file === undefined ? "there is no podless.yaml and no kubeconfig context" : `${file} lists no cluster`;
    return [
      { check, outcome: "warning", message, remedy: "Only runs that need no cluster will work. Try: podless init" },
    ];
  }
  const doubts = names.flatMap((cluster): CheckResult[] => {
    if (isForStack({ config, cluster }) && !config.clusters[cluster]?.namespaces) {
      const remedy = `Set clusters.${cluster}.namespaces, if only to ["*"].`;
      return [{ check, outcome: "failed", message: `a stack needs the namespaces of "${cluster}"`, remedy }];
    }
    if (definitions.some((definition) => needsCluster(config, definition, cluster))) return [];
    return [
      {
        check,
        outcome: "warning",
        message: `no capability is on for "${cluster}"`,
        remedy: "Add one, such as `analysis: {}`.",
      },
    ];
  });
  const message = file === undefined ? "there is no podless.yaml, so the current context is used" : `${file} is valid`;
  return doubts.length > 0 ? doubts : [{ check, outcome: "ok", message }];
}

/** Whether the stack was deployed from this configuration, as far as can be told. */
export function checkDeployed(
  { config, file }: Configuration,
  deployed: { readonly instanceId: string; readonly clusters: readonly string[] },
): CheckResult[] {
  if (file === undefined) return [];
  if (deployed.instanceId !== config.instanceId) {
    const message = `the URL leads to the installation "${deployed.instanceId}", but ${file} is for "${config.instanceId}"`;
    return [{ check, outcome: "failed", message, remedy: "Check --url, PODLESS_URL and --config." }];
  }
  const absent = Object.keys(config.clusters).filter((name) => !deployed.clusters.includes(name));
  if (absent.length === 0) return [];
  const message = `the stack does not know ${absent.join(", ")}`;
  return [{ check, outcome: "failed", message, remedy: "Run: npx cdk deploy --all" }];
}
