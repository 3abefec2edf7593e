import { once } from "../../../shared/base/cache.ts";
import { messageOf } from "../../../shared/base/errors.ts";
import { suggestion } from "../../../shared/base/validation.ts";
import { HttpError } from "../../../shared/egress/http.ts";
import { readsOnlyFirst } from "../../../shared/expr/first-element.ts";
import { COMPARE_PLUGIN, providerNames, type ProviderSpec } from "../../../shared/kinds/analysis-run/providers.ts";
import { ClusterError } from "../../../shared/kubernetes/errors.ts";
import type {
  Metadata,
  Provider,
  ProviderContext,
  ProviderDescription,
  ProviderResult,
  ProviderVerdict,
} from "./provider.ts";
import { withWarning } from "./results.ts";

/** A provider together with one metric's config for it. What it throws starts with its name. */
export interface ConfiguredProvider extends ProviderDescription {
  readonly name: string;
  measure(providerContext: ProviderContext): Promise<ProviderResult>;
  resume(providerContext: ProviderContext, metadata: Metadata): Promise<ProviderResult>;
  /** `undefined` if there was nothing to cancel. */
  terminate(providerContext: ProviderContext, metadata: Metadata): Promise<ProviderVerdict | undefined>;
  cleanUp(providerContext: ProviderContext, trimmed: readonly Metadata[]): Promise<void>;
}

type Configs = Required<Omit<ProviderSpec, "plugin">>;

/** Every provider. Its file is loaded when a metric first names it. */
const PROVIDERS: { readonly [Name in keyof Configs]: () => Promise<Provider<Configs[Name]>> } = {
  job: once(() => import("./job.ts").then((file) => file.job)),
  prometheus: once(() => import("./prometheus.ts").then((file) => file.prometheus)),
  web: once(() => import("./web.ts").then((file) => file.web)),
  cloudWatch: once(() => import("./cloud-watch.ts").then((file) => file.cloudWatch)),
  datadog: once(() => import("./datadog.ts").then((file) => file.datadog)),
  newRelic: once(() => import("./new-relic.ts").then((file) => file.newRelic)),
  wavefront: once(() => import("./wavefront.ts").then((file) => file.wavefront)),
  graphite: once(() => import("./graphite.ts").then((file) => file.graphite)),
  influxdb: once(() => import("./influxdb.ts").then((file) => file.influxdb)),
  kayenta: once(() => import("./kayenta.ts").then((file) => file.kayenta)),
  skywalking: once(() => import("./skywalking.ts").then((file) => file.skywalking)),
};

/** The provider of a valid metric. A plugin that we do not know is one whose every measurement is an Error. */
export async function providerOf(spec: ProviderSpec): Promise<ConfiguredProvider> {
  const [name = "none"] = providerNames(spec);
  const { plugin, ...builtIn } = spec;
  const comparison = plugin?.[COMPARE_PLUGIN];
  if (comparison) {
    const { compare } = await import("./compare/compare.ts");
    const sources = { canary: await providerOf(comparison.canary), baseline: await providerOf(comparison.baseline) };
    return configured(COMPARE_PLUGIN, compare(sources), comparison);
  }
  return (isKnown(name) && (await load(name, builtIn[name]))) || configured("plugin", unknownPlugin, name);
}

/** How long a provider that threw this was asked to wait before the next try. */
export function retryAfterOf(error: unknown): number | undefined {
  if (error instanceof HttpError) return error.retryAfterMs;
  return error instanceof Error ? retryAfterOf(error.cause) : undefined;
}

function isKnown(name: string): name is keyof Configs {
  return Object.hasOwn(PROVIDERS, name);
}

async function load<Name extends keyof Configs>(
  name: Name,
  config?: Configs[Name],
): Promise<ConfiguredProvider | undefined> {
  const provider = await PROVIDERS[name]();
  return config && configured(name, provider, config);
}

const notKnown = (name: string): string =>
  `"${name}" is not known: podless cannot run the plugins of Argo's controller.${suggestion(name, [COMPARE_PLUGIN])}`;

const unknownPlugin: Provider<string> = {
  describe: (name) => ({ history: false, results: ["any"], problems: [notKnown(name)] }),
  measure: (name) => Promise.reject(new Error(notKnown(name))),
};

function configured<Config>(name: string, provider: Provider<Config>, config: Config): ConfiguredProvider {
  const description = provider.describe(config);
  const named = async <Result>(work: () => Promise<Result> | Result): Promise<Result> => {
    try {
      return await work();
    } catch (error) {
      // It names its cluster already, and its reason tells the caller whether that cluster is down.
      if (error instanceof ClusterError) throw error;
      throw new Error(`${name}: ${messageOf(error)}`, { cause: error });
    }
  };
  const measure = async (providerContext: ProviderContext): Promise<ProviderResult> => {
    const [problem] = description.problems ?? [];
    if (problem !== undefined) throw new Error(problem);
    return warnOfUnjudged(await provider.measure(config, providerContext), providerContext);
  };
  return {
    ...description,
    name,
    measure: (providerContext) => named(() => measure(providerContext)),
    resume: (providerContext, metadata) =>
      named(() => provider.resume?.(config, providerContext, metadata) ?? measure(providerContext)),
    terminate: (providerContext, metadata) => named(() => provider.terminate?.(config, providerContext, metadata)),
    cleanUp: (providerContext, trimmed) => named(() => provider.cleanUp?.(config, providerContext, trimmed)),
  };
}

/** `result[0] < 2` passes on `[0, 90]`. That is Argo's verdict too, but it should not come in silence. */
function warnOfUnjudged(measured: ProviderResult, { metric }: ProviderContext): ProviderResult {
  if (measured.type !== "reading" || !Array.isArray(measured.result) || measured.result.length < 2) return measured;
  if (!readsOnlyFirst([metric.successCondition, metric.failureCondition])) return measured;
  const noun = measured.oneForEachSeries ? "series" : "values";
  return withWarning(measured, `only the first of ${measured.result.length} ${noun} is judged`);
}
