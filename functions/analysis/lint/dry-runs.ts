import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { AnalysisSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Finding } from "./finding.ts";

/** A rule is an unanchored pattern over the metrics of every merged template, so it can switch off more than was meant. */
export function dryRuns({ dryRun = [] }: AnalysisSpec, plans: readonly MetricPlan[]): Finding[] {
  const patterns = dryRun.map(({ metricName }) => metricName);
  const overreaching = patterns.flatMap((pattern, index): Finding[] => {
    const swept = plans.find(({ name, dryRun }) => dryRun && name.includes(pattern) && !patterns.includes(name));
    if (!swept || !plans.some(({ name }) => name === pattern)) return [];
    const message = `metric ${JSON.stringify(swept.name)} can never fail: the dryRun rule for ${JSON.stringify(pattern)} matches it too`;
    return [warning(index, message, `Write the rule as "^${pattern}$".`)];
  });
  if (overreaching.length > 0 || !plans.every((plan) => plan.dryRun)) return overreaching;
  return [warning(0, "the run can never fail: every metric is a dry run", "Leave at least one out of dryRun.")];
}

function warning(index: number, message: string, remedy: string): Finding {
  return { rule: "never-fails", path: ["spec", "dryRun", index, "metricName"], message, remedy };
}
