import { HttpError } from "../../../shared/http/http.ts";
import { providerNames, type ProviderSpec } from "../../../shared/kinds/analysis-run/providers.ts";
import type { Description, Inquiry, Judged, Metadata, Outcome, Provider } from "./provider.ts";

/** A provider together with one metric's config for it. */
export interface ConfiguredProvider extends Description {
  readonly name: string;
  measure(inquiry: Inquiry): Promise<Outcome>;
  resume(inquiry: Inquiry, metadata: Metadata): Promise<Outcome>;
  /** `undefined` if there was nothing to cancel. */
  terminate(inquiry: Inquiry, metadata: Metadata): Promise<Judged | undefined>;
  cleanUp(inquiry: Inquiry, trimmed: readonly Metadata[]): Promise<void>;
}

type Loader = (name: string, spec: ProviderSpec) => Promise<ConfiguredProvider> | undefined;

/** Every provider. A file is loaded when a metric first names it. */
const PROVIDERS: readonly Loader[] = [];

/** The provider of a valid metric. One that we do not know is a provider whose every measurement is an Error. */
export async function providerOf(spec: ProviderSpec): Promise<ConfiguredProvider> {
  const [name = "none"] = providerNames(spec);
  for (const load of PROVIDERS) {
    const provider = load(name, spec);
    if (provider) return provider;
  }
  return configured(name, unknownPlugin, name);
}

/** How long a provider that threw this was asked to wait before the next try. */
export function retryAfterOf(error: unknown): number | undefined {
  if (error instanceof HttpError) return error.retryAfterMs;
  return error instanceof Error ? retryAfterOf(error.cause) : undefined;
}

const unknownPlugin: Provider<string> = {
  describe: (name) => ({
    history: false,
    results: ["any"],
    problems: [`plugin "${name}" is not known: Argo's plugins run inside its controller, and podless cannot load them`],
  }),
  measure: (name) => Promise.reject(new Error(`plugin "${name}" is not known`)),
};

function configured<Config>(name: string, provider: Provider<Config>, config: Config): ConfiguredProvider {
  const description = provider.describe(config);
  const measure = async (inquiry: Inquiry): Promise<Outcome> => {
    const [problem] = description.problems ?? [];
    if (problem !== undefined) throw new Error(problem);
    return provider.measure(config, inquiry);
  };
  return {
    ...description,
    name,
    measure,
    resume: (inquiry, metadata) => provider.resume?.(config, inquiry, metadata) ?? measure(inquiry),
    terminate: async (inquiry, metadata) => provider.terminate?.(config, inquiry, metadata),
    cleanUp: async (inquiry, trimmed) => provider.cleanUp?.(config, inquiry, trimmed),
  };
}
