import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { parseExpression } from "../../../shared/conditions/parse.ts";
import { constantOf } from "../../../shared/conditions/shortcuts.ts";
import { counted } from "../../../shared/text.ts";
import type { ProviderDescription } from "../providers/provider.ts";
import { analysable } from "./conditions.ts";
import type { Finding } from "./finding.ts";

/** A metric that no value can make Failed, by its limits or its conditions. */
export function neverFails({ metric, count, failureLimit, noData }: MetricPlan, provider: ProviderDescription): Finding[] {
  const warning = (field: string, cause: string, remedy: string): Finding[] => [
    { rule: "never-fails", path: [field], message: `can never fail: ${cause}`, remedy },
  ];

  const conditions = provider.results.length > 0 && noData !== "fail" && analysable(metric);
  if (conditions) {
    // With a failureCondition, a false successCondition is only Inconclusive.
    const [field, harmless] = conditions.failureCondition
      ? (["failureCondition", false] as const)
      : (["successCondition", true] as const);
    const deciding = conditions[field];
    if (!deciding) return warning("name", "it has no condition", "Add a successCondition or a failureCondition.");
    if (constantOf(parseExpression(deciding)) === harmless) {
      return warning(field, `its ${field} is ${String(harmless)} whatever the result`, "Make it depend on result.");
    }
  }
  if (failureLimit === Infinity) {
    return count === Infinity ? warning("failureLimit", "failureLimit is -1 and it has no count", "Add a count.") : [];
  }
  if (count <= failureLimit) {
    const cause = `it takes ${counted(count, "measurement")}, and failureLimit tolerates ${failureLimit}`;
    return warning("failureLimit", cause, `Lower failureLimit to ${count - 1}, or raise count.`);
  }
  return [];
}
