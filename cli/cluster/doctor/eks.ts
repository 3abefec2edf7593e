import { SECOND } from "../../../shared/base/time.ts";
import { withTimeout } from "../../../shared/base/timeout.ts";
import type { Config } from "../../../shared/config/config.ts";
import type { CheckResult } from "../../../shared/engine/reconciler.ts";
import { placedCluster } from "../connect.ts";

const TIMEOUT_MS = 8 * SECOND;

/** Finds a cluster that takes no access entries, before CloudFormation fails on its access stack. */
export async function checkAuthenticationMode(config: Config, name: string): Promise<CheckResult[]> {
  const check = "access entries";
  const { eks } = placedCluster(config, name);
  if (!eks) return [];
  const { eksAccess } = await import("../../../shared/kubernetes/eks.ts");
  const access = await withTimeout(TIMEOUT_MS, (signal) => eksAccess(eks, { region: eks.region }, signal)).catch(
    () => undefined,
  );
  if (!access) {
    const message =
      "EKS does not describe the cluster to your AWS credentials, so its authentication mode is not known";
    return [{ check, outcome: "skipped", message }];
  }
  if (access.endpoint.authenticationMode !== "CONFIG_MAP")
    return [{ check, outcome: "ok", message: "the cluster takes them" }];
  const region = eks.region === undefined ? "" : ` --region ${eks.region}`;
  return [
    {
      check,
      outcome: "failed",
      message: "the cluster's authentication mode is CONFIG_MAP, so its access stack cannot be deployed",
      remedy: `This cannot be undone, and aws-auth keeps working: aws eks update-cluster-config --name ${eks.name}${region} --access-config authenticationMode=API_AND_CONFIG_MAP`,
    },
  ];
}
