import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { isInteger } from "../../../shared/kinds/analysis-run/schedule.ts";
import { truncate } from "../../../shared/text.ts";
import type { Finding } from "./finding.ts";

const NUMBERS = [
  "count",
  "failureLimit",
  "inconclusiveLimit",
  "consecutiveErrorLimit",
  "consecutiveSuccessLimit",
] as const;

/** A count or a limit such as "20%", which Argo takes for 0 without a word. */
export function readsAsZero({ metric }: MetricPlan): Finding[] {
  return NUMBERS.flatMap((field): Finding[] => {
    const value = metric[field];
    if (value === undefined || isInteger(value)) return [];
    const message = `has the ${field} ${JSON.stringify(truncate(String(value), 40))}, which counts as 0`;
    return [{ rule: "reads-as-zero", path: [field], message, remedy: "Write a whole number." }];
  });
}
