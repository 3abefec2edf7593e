import type { Path } from "../../../shared/base/errors.ts";
import { isObject, valueAt } from "../../../shared/base/json.ts";
import { InvalidQuantity, parseQuantity } from "../../../shared/base/quantity.ts";
import { quoted } from "../../../shared/base/text.ts";
import { suggestion } from "../../../shared/base/validation.ts";
import { SECRET_PLACEHOLDER } from "../../../shared/kinds/analysis-run/arguments.ts";
import { CONDITION_FIELDS } from "../../../shared/kinds/analysis-run/conditions.ts";
import { isInteger, type MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { COMPARE_PLUGIN, providerNames } from "../../../shared/kinds/analysis-run/providers.ts";
import type { AnalysisSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import type { ConfiguredProvider } from "../providers/providers.ts";
import type { Finding } from "./findings.ts";

export function ignoredCondition({ metric }: MetricPlan, { name, results }: ConfiguredProvider): Finding[] {
  if (results.length > 0) return [];
  return CONDITION_FIELDS.filter((field) => metric[field]).map((field) => ({
    rule: "ignored-condition",
    path: [field],
    message: `has a ${field}, which the ${name} provider ignores`,
    remedy: name === "job" ? "Remove it, and let the Job's exit code decide." : "Remove it.",
  }));
}

/** To kubectl's JSONPath, `$.status` is text. It becomes the result, and `result != "down"` then always holds. */
export function literalPath({ metric }: MetricPlan): Finding[] {
  const path = metric.provider.web?.jsonPath;
  if (!path || path.startsWith("{") || path.startsWith(SECRET_PLACEHOLDER)) return [];
  return [
    {
      rule: "literal-path",
      path: ["provider", "web", "jsonPath"],
      message: "has a jsonPath that starts outside braces, so that text is judged in place of the reply",
      remedy: 'Write it as "{$.field}".',
    },
  ];
}

export function alwaysErrors(_: MetricPlan, { name, problems = [] }: ConfiguredProvider): Finding[] {
  return problems.map((problem) => ({
    rule: "always-errors",
    path: ["provider"],
    message: `can only give Error measurements: ${name}: ${problem.replace(/\.$/, "")}`,
    remedy: "Correct the provider's settings.",
  }));
}

export function foreignPlugin({ metric }: MetricPlan): Finding[] {
  const [name = ""] = providerNames(metric.provider);
  return [
    {
      rule: "always-errors",
      path: ["provider", "plugin"],
      message: `uses the plugin ${quoted(name)}, which podless cannot run.${suggestion(name, [COMPARE_PLUGIN])}`,
      remedy: "Leave this analysis to Argo's controller.",
    },
  ];
}

/** The CRD lets any text be a Job's quantity, and Argo's controller then cannot read the object at all. */
export function jobQuantities({ metric }: MetricPlan): Finding[] {
  const at = ["provider", "job", "spec", "template", "spec"];
  return ["initContainers", "containers"]
    .flatMap((list) => entriesAt(metric, [...at, list]))
    .flatMap(({ path }) => ["requests", "limits"].flatMap((side) => entriesAt(metric, [...path, "resources", side])))
    .filter(({ value }) => typeof value === "string" && !value.includes(SECRET_PLACEHOLDER) && !isQuantity(value))
    .map(({ path, value }) => ({
      rule: "invalid-job",
      path,
      message: `asks for ${quoted(String(value), 40)} of ${String(path.at(-1))}, which is not a quantity`,
      remedy: 'Write it as "128Mi" or "100m".',
    }));
}

/** The elements or fields of whatever is at `path`. A Job's spec has no schema of ours, so it may be anything. */
function entriesAt(root: unknown, path: Path): { path: Path; value: unknown }[] {
  const holder = valueAt(root, path);
  const entries: [string | number, unknown][] = Array.isArray(holder)
    ? [...holder.entries()]
    : isObject(holder)
      ? Object.entries(holder)
      : [];
  return entries.map(([key, value]) => ({ path: [...path, key], value }));
}

function isQuantity(text: string): boolean {
  try {
    parseQuantity(text);
    return true;
  } catch (error) {
    if (error instanceof InvalidQuantity) return false;
    throw error;
  }
}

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
    const message = `has the ${field} ${quoted(String(value), 40)}, which counts as 0`;
    return [{ rule: "reads-as-zero", path: [field], message, remedy: "Write a whole number." }];
  });
}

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
