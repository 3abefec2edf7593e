import { clusterConfig } from "../../../shared/config/lookup.ts";
import { checkConnection } from "../../../shared/doctor/check-connection.ts";
import type { CheckContext } from "../../../shared/doctor/finding.ts";
import type { Installation } from "../manifests/manifest.ts";
import type { Stack } from "../stack.ts";
import { checkInstalled, type Result } from "./from-here.ts";

/** What each function finds with its own role and network, and what was applied, if the user can see that. */
export async function checkFromStack(
  stack: Stack,
  installation: Installation,
  context: CheckContext,
): Promise<Result[]> {
  const [{ reports, waitingFor }, installed] = await Promise.all([
    stack.probe(installation.cluster),
    checkApplied(stack, installation, context),
  ]);
  const silent = waitingFor.map((kind): Result => ({
    check: "function",
    outcome: "failed",
    message: `the function for ${kind} did not answer in time`,
    remedy: "See its log and its queue. In a VPC it needs a route to DynamoDB and SQS.",
  }));
  const found = reports.flatMap((report) =>
    report.findings.map((finding) => ({ ...finding, function: report.function })),
  );
  return [...silent, ...found, ...installed];
}

async function checkApplied(stack: Stack, installation: Installation, context: CheckContext): Promise<Result[]> {
  const { config, cluster } = installation;
  if (!clusterConfig(config, cluster)) return [];
  const { outcome, message } = await checkConnection(context, cluster, false);
  // A private endpoint is often out of a laptop's reach, and that is no fault of the stack's.
  if (outcome !== "ok")
    return [{ check: "rbac", outcome: "skipped", message: `cannot be compared from here: ${message}` }];
  return checkInstalled({ ...installation, hooks: { url: "", token: await stack.hookToken(cluster) } }, context);
}
