import { ANALYSIS_RUNS } from "../../../shared/cluster/resources.ts";
import { watchesIn } from "../../../shared/cluster/rights.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import { tryCheck } from "../../../shared/doctor/attempt.ts";
import { checkAdoption } from "../../../shared/doctor/check-adoption.ts";
import { checkConnection } from "../../../shared/doctor/check-connection.ts";
import type { CheckContext } from "../../../shared/doctor/finding.ts";
import type { ClusterInstallation } from "../manifests/manifest.ts";
import type { Stack } from "../stack.ts";
import { checkInstalled, type FunctionCheckResult } from "./from-here.ts";

/** What each function finds with its own role and network, and what was applied, if the user can see that. */
export async function checkFromStack(
  stack: Stack,
  installation: ClusterInstallation,
  context: CheckContext,
): Promise<FunctionCheckResult[]> {
  const [{ reports, waitingFor }, installed] = await Promise.all([
    stack.probe(installation.cluster),
    checkApplied(stack, installation, context),
  ]);
  const silent = waitingFor.map((kind): FunctionCheckResult => ({
    check: "function",
    outcome: "failed",
    message: `the function for ${kind} did not answer in time`,
    remedy: "See its log and its queue. In a VPC it needs a route to DynamoDB and SQS.",
  }));
  const found = reports.flatMap((report) =>
    report.findings.map((finding) => ({ ...finding, function: report.function })),
  );
  const seenFromHere = new Set(installed.map(({ check }) => check));
  return [...silent, ...found.filter(({ check }) => !seenFromHere.has(check)), ...installed];
}

async function checkApplied(stack: Stack, installation: ClusterInstallation, context: CheckContext): Promise<FunctionCheckResult[]> {
  const { config, cluster } = installation;
  if (!clusterConfig(config, cluster)) return [];
  const { outcome, message } = await checkConnection(context, cluster, false);
  // A private endpoint is often out of a laptop's reach, and that is no fault of the stack's.
  if (outcome !== "ok")
    return [{ check: "rbac", outcome: "skipped", message: `cannot be compared from here: ${message}` }];
  const hooks = { url: "", token: await stack.hookToken(cluster) };
  return [
    ...(await checkInstalled({ ...installation, hooks }, context)),
    ...(await checkUnlisted(installation, context)),
  ];
}

/** A function cannot see the runs in a namespace that was left out of the configuration, but the user may. */
async function checkUnlisted({ config, definitions, cluster }: ClusterInstallation, context: CheckContext): Promise<FunctionCheckResult[]> {
  const watches = definitions.flatMap((definition) => watchesIn(config, definition, cluster));
  const labels = watches.find(({ resource }) => resource === ANALYSIS_RUNS)?.labels;
  const findings = labels ? await tryCheck("adoption", () => checkAdoption(cluster, labels, context)) : [];
  return findings.filter(({ outcome }) => outcome !== "skipped");
}
