import { isClusterError } from "../../shared/cluster/cluster.ts";
import type { GuardConfig } from "../../shared/config/chaos.ts";
import { InvalidInput } from "../../shared/errors.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import { analysisFromTemplates } from "../../shared/kinds/analysis-run/merge.ts";
import { endsByItself, planMetrics, type Analysis } from "../../shared/kinds/analysis-run/plan.ts";
import { templatesIn } from "../../shared/kinds/analysis-run/templates.ts";
import { checkPlacement } from "../../shared/kinds/placement.ts";
import { splitName } from "./names.ts";
import type { ChaosCluster } from "./site.ts";

interface GuardAnalysis extends Analysis {
  readonly namespace: string;
  readonly name: string;
}

/** The guards' templates as they are now. Throws `InvalidInput` for one that could not guard anything. */
export function guardAnalyses(guards: readonly GuardConfig[], target: ChaosCluster): Promise<GuardAnalysis[]> {
  return Promise.all(guards.map((guard) => analysisOf(typeof guard === "string" ? { template: guard } : guard, target)));
}

async function analysisOf(
  { template, clusterScope, args = {} }: Exclude<GuardConfig, string>,
  { cluster, context }: ChaosCluster,
): Promise<GuardAnalysis> {
  const { namespace, name } = splitName(template);
  try {
    checkPlacement(context.config, analysisRunKind, { cluster: cluster.name, namespace });
    const { spec, annotations } = await analysisFromTemplates(
      [{ templateName: name, clusterScope }],
      Object.entries(args).map(([argument, value]) => ({ name: argument, value })),
      templatesIn(cluster, namespace),
    );
    if (!endsByItself({ spec, annotations }))
      throw new InvalidInput("it does not end by itself: give each metric a count, and let none wait for data");
    if (planMetrics({ spec, annotations }).every(({ dryRun }) => dryRun))
      throw new InvalidInput("all of its metrics are dry runs, so it can never fail");
    return { namespace, name, spec, annotations };
  } catch (error) {
    if (!(error instanceof InvalidInput) && !isClusterError(error, "NotServed")) throw error;
    throw new InvalidInput(`guard ${template} cannot be used: ${error.message}`, { cause: error });
  }
}
