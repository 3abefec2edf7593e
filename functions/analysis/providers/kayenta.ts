import * as z from "zod";
import { kubernetesTimestamp, parseDuration, SECOND, type Instant } from "../../../shared/base/time.ts";
import { readJson } from "../../../shared/egress/http.ts";
import { endpoint } from "../../../shared/egress/request.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import {
  addressProblems,
  problems,
  type InFlight,
  type Metadata,
  type Provider,
  type ProviderContext,
} from "./provider.ts";

type Config = ProviderConfig<"kayenta">;
type Side = Config["scopes"][number]["controlScope"];

const POLL_EVERY = 15 * SECOND;
const timeoutMs = 15 * SECOND;

const canaryConfigs = z.array(z.object({ id: z.string(), name: z.string() }));
const started = z.object({ canaryExecutionId: z.string().min(1) });
const judgeResult = z.object({
  score: z.object({ score: z.number() }).nullish(),
  results: z.array(z.object({ classification: z.string().nullish() })).nullish(),
});
const execution = z.object({
  complete: z.boolean(),
  result: z.object({ judgeResult: judgeResult.nullish() }).nullish(),
  exception: z.unknown().optional(),
});

export const kayenta: Provider<Config> = {
  describe: ({ address, canaryConfigName, scopes }) => ({
    // It would start real executions.
    history: false,
    results: [],
    query: canaryConfigName,
    problems: [
      ...(["start", "end"] as const).flatMap((edge) =>
        problems({
          [`controlScope.${edge} and experimentScope.${edge} must both be set or be empty`]: scopes.some(
            ({ controlScope, experimentScope }) => !controlScope[edge] !== !experimentScope[edge],
          ),
        }),
      ),
      ...addressProblems(address),
    ],
  }),

  async measure(config, providerContext) {
    const { address, application, metricsAccountName, configurationAccountName, storageAccountName } = config;
    const body = JSON.stringify({ scopes: scopesOf(config, providerContext), thresholds: config.threshold });
    const id = await canaryConfigId(config, providerContext);
    const accounts = { application, metricsAccountName, configurationAccountName, storageAccountName };
    const url = endpoint(address, `/canary/${encodeURIComponent(id)}`, accounts);
    const headers = { "content-type": "application/json" };
    return inFlight(
      providerContext,
      readJson(await providerContext.http({ method: "POST", url, headers, body, timeoutMs }), started),
    );
  },

  async resume({ address, threshold }, providerContext, metadata) {
    const url = endpoint(address, `/canary/${encodeURIComponent(metadata.canaryExecutionId ?? "")}`);
    const response = await providerContext.http({ method: "GET", url, timeoutMs });
    const { complete, result, exception } = readJson(response, execution);
    if (!complete) return inFlight(providerContext, metadata);

    const { score, results } = result?.judgeResult ?? {};
    if (!score)
      throw new Error(
        `the execution ended with no score${exception ? `: ${response.quote(JSON.stringify(exception))}` : ""}`,
      );
    const points = Math.trunc(score.score);
    const phase = points >= threshold.pass ? "Successful" : points >= threshold.marginal ? "Inconclusive" : "Failed";
    const noData = !!results?.length && results.every(({ classification }) => classification?.startsWith("Nodata"));
    return { type: "judged", phase, value: String(points), metadata, noData };
  },
};

function inFlight({ context }: ProviderContext, metadata: Metadata): InFlight {
  return { type: "inFlight", resumeAt: context.now() + POLL_EVERY, metadata };
}

async function canaryConfigId(
  { address, application, storageAccountName, canaryConfigName }: Config,
  { http }: ProviderContext,
): Promise<string> {
  // Argo looks in the storage account, so that is where the configs of existing templates are found.
  const url = endpoint(address, "/canaryConfig", { application, configurationAccountName: storageAccountName });
  const known = readJson(await http({ method: "GET", url, timeoutMs }), canaryConfigs);
  const found = known.find(({ name }) => name === canaryConfigName);
  if (!found) throw new Error(`canary config "${canaryConfigName}" is not found for application "${application}"`);
  return found.id;
}

function scopesOf({ scopes, lookback }: Config, { run, metric, context }: ProviderContext): object {
  const now = context.now();
  const since = (): Instant => {
    if (lookback) return run.status.startedAt === undefined ? now : Date.parse(run.status.startedAt);
    if (!metric.interval) throw new Error("a scope with no start needs lookback, or an interval on the metric");
    return now - parseDuration(metric.interval);
  };
  const side = ({ scope, region, step, start, end }: Side): object => ({
    scope,
    location: region,
    step,
    start: start || kubernetesTimestamp(since()),
    end: end || kubernetesTimestamp(now),
  });
  return Object.fromEntries(
    scopes.map(({ name, controlScope, experimentScope }) => [
      name,
      { controlScope: side(controlScope), experimentScope: side(experimentScope) },
    ]),
  );
}
