import type { Path, Problem } from "../../../shared/base/errors.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import type { ConfiguredProvider } from "../providers/providers.ts";
import type { QueryReading } from "./promql.ts";

/** An error cannot give a useful verdict. A warning runs as it would in Argo. */
export const RULES = {
  unreadable: { severity: "error", summary: "The file is not YAML or JSON that can be read" },
  "unknown-field": { severity: "error", summary: "A field that does not exist, and so would have no effect" },
  "undeclared-argument": { severity: "error", summary: "A tag that no argument fills" },
  "invalid-spec": { severity: "error", summary: "A spec that Argo would refuse" },
  "invalid-job": { severity: "error", summary: "A Job whose resources are not quantities" },
  "broken-condition": { severity: "error", summary: "A condition that cannot be evaluated on any result" },
  "condition-type": { severity: "error", summary: "A condition that does not fit its provider's result" },
  "broken-query": { severity: "error", summary: "A query that no dialect of PromQL can parse" },
  "refused-by-cluster": { severity: "error", summary: "An object that the API server would refuse" },
  "missing-argument": { severity: "error", summary: "A template's argument that its caller does not give" },
  "endless-step": { severity: "error", summary: "A step that waits for a metric that never ends" },
  "misplaced-label": { severity: "error", summary: "The instance label on an object that Argo then ignores" },
  "invalid-config": { severity: "error", summary: "A podless.yaml that podless would refuse" },
  "invalid-ignore": { severity: "error", summary: "A podless-ignore comment without a rule or a reason" },
  "never-fails": { severity: "warning", summary: "A metric that can never fail" },
  "passes-without-data": { severity: "warning", summary: "A metric that passes on no data or NaN" },
  "unguarded-index": { severity: "warning", summary: "An index into a result that may be empty" },
  "first-of-many": { severity: "warning", summary: "A condition that judges only the first of several values" },
  "query-syntax": { severity: "warning", summary: "A query that Prometheus' grammar refuses" },
  "missing-template": { severity: "warning", summary: "A template that is named, and is not in the files" },
  "background-only": { severity: "warning", summary: "A Rollout that no analysis holds back" },
  "mistyped-label": { severity: "warning", summary: "A label that is nearly the one that hands a run to podless" },
  "lost-policy": { severity: "warning", summary: "A no-data policy that does not reach the run" },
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

/** A metric's provider, with what the grammar made of its PromQL. */
export interface LintedProvider extends ConfiguredProvider {
  readonly queries: readonly (QueryReading & { readonly path: Path })[];
}

/** A lint rule for one metric. The paths of its findings are relative to that metric. */
export type MetricRule = (plan: MetricPlan, provider: LintedProvider) => Finding[];
