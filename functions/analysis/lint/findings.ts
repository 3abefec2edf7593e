import type { Problem } from "../../../shared/base/errors.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { ConfiguredProvider } from "../providers/providers.ts";

/** An error cannot give a useful verdict. A warning runs as it would in Argo. */
export const RULES = {
  unreadable: { severity: "error", summary: "The file is not YAML or JSON that can be read" },
  "unknown-field": { severity: "error", summary: "A field that does not exist, and so would have no effect" },
  "undeclared-argument": { severity: "error", summary: "A tag that no argument fills" },
  "invalid-spec": { severity: "error", summary: "A spec that Argo would refuse" },
  "invalid-job": { severity: "error", summary: "A Job whose resources are not quantities" },
  "broken-condition": { severity: "error", summary: "A condition that cannot be evaluated on any result" },
  "condition-type": { severity: "error", summary: "A condition that does not fit its provider's result" },
  "never-fails": { severity: "warning", summary: "A metric that can never fail" },
  "passes-without-data": { severity: "warning", summary: "A metric that passes on no data or NaN" },
  "unguarded-index": { severity: "warning", summary: "An index into a result that may be empty" },
  "ignored-condition": { severity: "warning", summary: "A condition that its provider ignores" },
  "literal-path": { severity: "warning", summary: "A jsonPath that selects nothing from the reply" },
  "reads-as-zero": { severity: "warning", summary: "A count or a limit that is silently taken for 0" },
  "always-errors": { severity: "warning", summary: "A provider whose settings make every measurement an Error" },
  terminated: { severity: "warning", summary: "A run that passes without measuring" },
  "experiment-version": { severity: "warning", summary: "A labelled Experiment, which needs Argo Rollouts 1.10" },
  "experiment-unheld": { severity: "warning", summary: "A labelled Experiment that can pass without a verdict" },
} as const;

/** Something about an analysis that its author would want to know before trusting it. */
export interface Finding extends Problem {
  readonly rule: keyof typeof RULES;
  readonly remedy: string;
}

/** A lint rule for one metric. The paths of its findings are relative to that metric. */
export type MetricRule = (plan: MetricPlan, provider: ConfiguredProvider) => Finding[];
