import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { Description } from "../providers/provider.ts";
import type { Finding } from "./finding.ts";

/** A metric that no value can make Failed, by its limits or for want of a condition. */
export function neverFails({ metric, count, failureLimit, noData }: MetricPlan, provider: Description): Finding[] {
  const warning = (field: string, cause: string, remedy: string): Finding[] => [
    { rule: "never-fails", path: [field], message: `can never fail: ${cause}`, remedy },
  ];

  const judgesItself = provider.results.length === 0;
  if (!judgesItself && !metric.successCondition && !metric.failureCondition && noData !== "fail") {
    return warning("name", "it has no condition", "Add a successCondition or a failureCondition.");
  }
  if (failureLimit === Infinity) {
    return count === Infinity ? warning("failureLimit", "failureLimit is -1 and it has no count", "Add a count.") : [];
  }
  if (count <= failureLimit) {
    const cause = `it takes ${count} measurement${count === 1 ? "" : "s"}, and failureLimit tolerates ${failureLimit}`;
    return warning("failureLimit", cause, `Lower failureLimit to ${count - 1}, or raise count.`);
  }
  return [];
}
