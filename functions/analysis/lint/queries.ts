import { readsOnlyFirst } from "../../../shared/expr/first-element.ts";
import { CONDITION_FIELDS } from "../../../shared/kinds/analysis-run/conditions.ts";
import type { MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import { COMPARE_PLUGIN } from "../../../shared/kinds/analysis-run/providers.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Finding, LintedProvider } from "./findings.ts";
import type { Shape } from "./promql.ts";

/** A metric's own PromQL, or that of both sides of a comparison. */
export async function readQueries({ provider }: Metric): Promise<LintedProvider["queries"]> {
  const comparison = provider.plugin?.[COMPARE_PLUGIN];
  const places = [
    { at: [], source: provider },
    { at: ["plugin", COMPARE_PLUGIN, "canary"], source: comparison?.canary },
    { at: ["plugin", COMPARE_PLUGIN, "baseline"], source: comparison?.baseline },
  ].filter(({ source }) => source?.prometheus?.query);
  if (places.length === 0) return [];
  const { readQuery } = await import("./promql.ts");
  return places.map(({ at, source }) => ({
    ...readQuery(source?.prometheus?.query ?? ""),
    path: ["provider", ...at, "prometheus", "query"],
  }));
}

/** Of the query whose result the conditions judge. */
export function shapeOf({ name, queries: [query] }: LintedProvider): Shape | undefined {
  return name === "prometheus" && query?.is === "parsed" ? query.shape : undefined;
}

export function querySyntax(_: MetricPlan, { queries }: LintedProvider): Finding[] {
  return queries.flatMap((query): Finding[] => {
    const { path } = query;
    if (query.is === "broken")
      return [
        { rule: "broken-query", path, message: `has a query that does not parse: ${query.cause}`, remedy: "Mend it." },
      ];
    if (query.is !== "doubtful") return [];
    const remedy = "Mend it, or silence this if your server speaks a dialect that has it.";
    return [{ rule: "query-syntax", path, message: `has a query that Prometheus refuses: ${query.cause}`, remedy }];
  });
}

/** `result[0] < 2` passes on `[0, 90]`. */
export function firstOfMany({ metric }: MetricPlan, provider: LintedProvider): Finding[] {
  const field = CONDITION_FIELDS.find((name) => metric[name]);
  if (!field || !readsOnlyFirst([metric.successCondition, metric.failureCondition])) return [];
  const finding = (message: string, remedy: string): Finding[] => [
    { rule: "first-of-many", path: [field], message, remedy },
  ];
  const everyValue = "judge every value, as in len(result) > 0 && all(result, {# < 1}).";
  if (metric.provider.prometheus?.rangeQuery)
    return finding("judges only the oldest value of its range", `Drop rangeQuery, or ${everyValue}`);
  const varying = shapeOf(provider)?.varying ?? [];
  if (varying.length === 0) return [];
  const many = varying === "any" ? "does not aggregate its series" : `gives one for each ${varying.join(" and ")}`;
  return finding(
    `judges only the first series, and its query ${many}`,
    `Aggregate them, as with max(), or ${everyValue}`,
  );
}
