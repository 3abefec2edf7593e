import { isObject } from "../../../shared/base/json.ts";
import type { ProviderSpec } from "../../../shared/kinds/analysis-run/providers.ts";

/** The settings that say what is asked. Headers, bodies and logins are left out: a screen gets shared. */
const ASKING = ["query", "queries", "formula", "metricDataQueries", "url", "jsonPath", "canaryConfigName"];

/** What a metric asks its provider, one part to a line. */
export function queryOf({ job, plugin, ...sources }: ProviderSpec): string {
  if (job) return containersOf(job.spec).join("\n");
  const { canary, baseline } = plugin?.["podless/compare"] ?? {};
  if (canary && baseline) return `canary: ${queryOf(canary)}\nbaseline: ${queryOf(baseline)}`;
  const settings = Object.values(sources).flatMap((source) => Object.entries<unknown>(source));
  return ASKING.flatMap((wanted) => settings.filter(([name]) => name === wanted))
    .map(([, value]) => (typeof value === "string" ? value.trim() : JSON.stringify(value, null, 2)))
    .join("\n");
}

function containersOf(spec: unknown): string[] {
  const field = (object: unknown, name: string): unknown => (isObject(object) ? object[name] : undefined);
  const containers = ["template", "spec", "containers"].reduce(field, spec);
  return [containers].flat().map((container) =>
    ["image", "command", "args"]
      .flatMap((name) => field(container, name) ?? [])
      .map(String)
      .join(" "),
  );
}
