import type { Problem } from "../../../shared/errors.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { Description } from "../providers/provider.ts";

/** Something about a valid analysis that its author would want to know before trusting it. */
export interface Finding extends Problem {
  /** An error cannot give a useful verdict. A warning runs as it would in Argo. */
  readonly severity: "error" | "warning";
  readonly rule: string;
  readonly remedy?: string;
}

/** Its paths start at the metric. */
export type MetricRule = (plan: MetricPlan, provider: Description) => Finding[];
