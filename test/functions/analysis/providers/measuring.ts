import { evaluateConditions } from "../../../../shared/expr/condition.ts";
import { providerContextFactory } from "../../../../functions/analysis/providers/context.ts";
import { providerOf } from "../../../../functions/analysis/providers/providers.ts";
import type { Cluster } from "../../../../shared/kubernetes/cluster.ts";
import { configSchema } from "../../../../shared/config/config.ts";
import { providerSchema } from "../../../../shared/kinds/analysis-run/providers.ts";
import { runId } from "../../../../shared/kinds/run.ts";
import { parse } from "../../../../shared/base/validation.ts";

export const NOW = Date.parse("2026-12-01T14:00:00Z");

export interface Setting {
  /** Secrets given as files, by name. */
  secrets?: Record<string, Record<string, string>>;
  env?: Record<string, string>;
  deployed?: boolean;
  cluster?: Cluster;
  /** The cluster's configuration. */
  config?: object;
  interval?: string;
  conditions?: { successCondition?: string; failureCondition?: string };
  now?: number;
  signal?: AbortSignal;
}

export const providerFor = (spec: unknown) => providerOf(parse(providerSchema, spec));

/** For a run in the namespace shop that began ten minutes ago. No name resolves, so no default address is dialled. */
export function providerContextFor({
  secrets = {},
  env = {},
  deployed = false,
  cluster,
  now = NOW,
  ...setting
}: Setting = {}) {
  const environment = { deployed, env, secrets: Object.entries(secrets).map(([name, data]) => ({ name, data })) };
  const id = runId({
    cluster: cluster ? "prod" : "-",
    namespace: "shop",
    kind: "AnalysisRun",
    name: "a",
    occasion: "1",
  });
  const status = { phase: "Running", startedAt: new Date(now - 600_000).toISOString() } as const;
  const context: any = {
    now: () => now,
    signal: setting.signal ?? new AbortController().signal,
    config: configSchema.parse({ clusters: { prod: setting.config ?? {} } }),
    cluster: async () => cluster,
  };
  return providerContextFactory(environment, { resolve: async () => [] })({
    run: { id, spec: {}, status, startedBy: "test", createdAt: now - 600_000 },
    metric: { name: "metric", interval: setting.interval, ...setting.conditions },
    taken: 0,
    context,
  });
}

export async function measure(spec: unknown, setting?: Setting): Promise<any> {
  return (await providerFor(spec)).measure(providerContextFor(setting));
}

/** The phase that a success condition gives to a measurement. */
export async function phaseOf(spec: unknown, successCondition: string, setting?: Setting) {
  const { result } = await measure(spec, setting);
  return evaluateConditions(result, { successCondition }, NOW, (await providerFor(spec)).shape).phase;
}
