import { checkAddresses } from "../../shared/controller/doctor/check-addresses.ts";
import { checkAdoption } from "../../shared/controller/doctor/check-adoption.ts";
import type { CheckContext, CheckResult, Environment } from "../../shared/engine/reconciler.ts";
import { instanceLabels } from "../../shared/kinds/analysis-run/spec.ts";

/** For `doctor`: whether each Prometheus answers, and whether a labelled run is waiting for us. */
export async function doctor(environment: Environment, cluster: string, context: CheckContext): Promise<CheckResult[]> {
  const labels = instanceLabels(context.config);
  return [...(await checkAddresses(environment, cluster, context)), await checkAdoption(cluster, labels, context)];
}
