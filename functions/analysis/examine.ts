import { checkAddresses } from "../../shared/doctor/check-addresses.ts";
import { checkAdoption } from "../../shared/doctor/check-adoption.ts";
import type { CheckContext, CheckResult } from "../../shared/doctor/finding.ts";
import type { Environment } from "../../shared/engine/host.ts";
import { INSTANCE_LABEL } from "../../shared/kinds/analysis-run/ownership.ts";

/** For `doctor`: whether each Prometheus answers, and whether a labelled run is waiting for us. */
export async function doctor(environment: Environment, cluster: string, context: CheckContext): Promise<CheckResult[]> {
  const labels = { [INSTANCE_LABEL]: context.config.instanceId };
  return [...(await checkAddresses(environment, cluster, context)), await checkAdoption(cluster, labels, context)];
}
