import { argumentValues, SECRET_PLACEHOLDER, substituteIn } from "../../../shared/kinds/analysis-run/arguments.ts";
import { planMetrics, type Analysis } from "../../../shared/kinds/analysis-run/plan.ts";
import { providerOf } from "../providers/providers.ts";
import { brokenCondition } from "./broken-condition.ts";
import { conditionType } from "./condition-type.ts";
import { dryRuns } from "./dry-runs.ts";
import type { Finding, MetricRule } from "./finding.ts";
import { neverFails } from "./never-fails.ts";
import { alwaysErrors, ignoredCondition, jobQuantities, literalPath } from "./provider-settings.ts";
import { readsAsZero } from "./reads-as-zero.ts";
import { withoutData } from "./without-data.ts";

const METRIC_RULES: readonly MetricRule[] = [
  brokenCondition,
  conditionType,
  jobQuantities,
  neverFails,
  withoutData,
  ignoredCondition,
  literalPath,
  readsAsZero,
  alwaysErrors,
];

const TERMINATED_FINDING: Finding = {
  rule: "terminated",
  path: ["spec", "terminate"],
  message: "terminate is true, so the run passes without measuring anything",
  remedy: "Remove it.",
};

/** Looks at an analysis without running it. Throws `InvalidInput` if it is not valid. */
export async function lint(analysis: Analysis): Promise<Finding[]> {
  const { spec } = analysis;
  const plans = planMetrics(analysis);
  const findings = [...(spec.terminate ? [TERMINATED_FINDING] : []), ...dryRuns(spec, plans)];
  // What is not known yet stays a tag, of which a provider's description assumes nothing.
  const known = new Map(
    [...argumentValues(spec.args)].map(([name, value]) => [
      name,
      value === SECRET_PLACEHOLDER ? `{{args.${name}}}` : value,
    ]),
  );
  for (const plan of plans) {
    const provider = await providerOf(substituteIn(spec.metrics[plan.index]?.provider ?? {}, known, []));
    for (const finding of METRIC_RULES.flatMap((rule) => rule(plan, provider))) {
      const path = ["spec", "metrics", plan.index, ...finding.path];
      findings.push({ ...finding, path, message: `metric ${JSON.stringify(plan.name)} ${finding.message}` });
    }
  }
  return findings;
}
