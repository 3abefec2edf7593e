import { SECRET_PLACEHOLDER } from "../../../shared/kinds/analysis-run/arguments.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { check } from "../conditions/check.ts";
import { ConditionError } from "../conditions/condition-error.ts";
import { parse } from "../conditions/parse.ts";
import { UNKNOWN } from "../conditions/types.ts";
import type { Description } from "../providers/provider.ts";
import type { Finding } from "./finding.ts";

/** A condition that no result could be judged by. Argo finds that out one Error measurement at a time. */
export function brokenCondition({ metric }: MetricPlan, provider: Description): Finding[] {
  if (provider.results.length === 0) return [];
  return (["successCondition", "failureCondition"] as const).flatMap((field): Finding[] => {
    const condition = metric[field];
    if (!condition || condition.includes(SECRET_PLACEHOLDER)) return [];
    try {
      check(parse(condition), UNKNOWN);
      return [];
    } catch (error) {
      if (!(error instanceof ConditionError)) throw error;
      const message = `has a ${field} that cannot be evaluated: ${error.message}`;
      return [{ severity: "error", rule: "broken-condition", path: [field], message }];
    }
  });
}
