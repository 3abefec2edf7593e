import { existsSync } from "node:fs";
import { InvalidInput } from "../shared/base/errors.ts";
import { SILENT_LOG } from "../shared/base/log.ts";
import { configSchema, type ClusterConfig, type Config } from "../shared/config/config.ts";
import { clusterConfig } from "../shared/config/lookup.ts";
import { isName, withAnyMatch } from "../shared/config/namespaces.ts";
import type { ConnectWatchable } from "../shared/controller/connect.ts";
import type { CheckContext } from "../shared/engine/reconciler.ts";
import { unknownCluster, type Kind, type Placement } from "../shared/kinds/kind.ts";
import { clusterSummaries, type ClusterSummary } from "../shared/kinds/kinds.ts";
import { NONE } from "../shared/kinds/run.ts";
import type { Connect } from "../shared/kubernetes/cluster.ts";
import { CONFIG_FILE, loadConfig } from "../shared/manifests/config-file.ts";
import { connectLocal, currentContext } from "./cluster/connect.ts";
import { withFetchedMatches } from "./cluster/namespaces.ts";
import type { ConfigOptions, SessionOptions } from "./options.ts";

/** With no file, this is the name of the current kubeconfig context. */
export const DEFAULT_CLUSTER = "default";
/** What is on for it: all that destroys nothing and changes no pod. */
export const DEFAULT_CAPABILITIES = { analysis: {}, helmTest: {}, stageHealth: {}, workloadHealth: {} };

export interface Configuration {
  readonly config: Config;
  /** Absent if the configuration was made up from the kubeconfig. */
  readonly file?: string;
  /** The environment, with `--kubeconfig` applied. */
  readonly env: NodeJS.ProcessEnv;
  /** The kubeconfig context's, if there is no file. */
  readonly contextNamespace?: string;
  /** The clusters behind `--url`, if the server tells them. They take the place of those in `config`. */
  readonly served?: readonly ClusterSummary[];
}

/** The configuration for a command that works in one cluster, with that cluster's patterns and labels matched. */
export async function readConfiguration(options: ConfigOptions & { url?: string }): Promise<Configuration> {
  const written = await readWrittenConfiguration(options);
  const { config } = written;
  // The server knows what they match, and refuses any other namespace.
  if (options.url) return { ...written, config: withAnyMatch(config) };
  const names = Object.keys(config.clusters);
  const chosen = names.filter((name) => name === options.cluster || (options.cluster ?? names.length) === 1);
  const connect: Connect = (...args) => connectAsUser(written, options)(...args);
  return { ...written, config: await withFetchedMatches(config, chosen, connect) };
}

/** The configuration as it is written. No cluster is called. */
export async function readWrittenConfiguration(options: ConfigOptions & { url?: string }): Promise<Configuration> {
  const env = options.kubeconfig === undefined ? process.env : { ...process.env, KUBECONFIG: options.kubeconfig };
  const file = options.config ?? (existsSync(CONFIG_FILE) ? CONFIG_FILE : undefined);
  if (file !== undefined) return { config: loadConfig(file).config, file, env };
  const context = options.url ? undefined : await currentContext(env, options.context);
  const config = configSchema.parse({ clusters: context ? { [DEFAULT_CLUSTER]: DEFAULT_CAPABILITIES } : {} });
  return { config, env, contextNamespace: context?.namespace };
}

/** The configuration as one command's flags change it. */
export function withEachCluster(
  configuration: Configuration,
  change: (cluster: ClusterConfig) => ClusterConfig,
): Configuration {
  const clusters = Object.entries(configuration.config.clusters).map(
    ([name, cluster]) => [name, change(cluster)] as const,
  );
  return { ...configuration, config: { ...configuration.config, clusters: Object.fromEntries(clusters) } };
}

/** Reaches the configured clusters with the user's own credentials. */
export function connectAsUser({ config, env }: Configuration, { context, cluster }: ConfigOptions): ConnectWatchable {
  return connectLocal(config, { env, context, cluster });
}

/** The cluster that `--cluster` names, or the only one. */
export function chosenCluster(configuration: Configuration, options: ConfigOptions & { url?: string }): string {
  const { config, file, served } = configuration;
  const names = candidates(configuration).map(({ name }) => name);
  // What is behind a URL has a configuration of its own, and says so itself if it lacks the cluster.
  if (options.cluster !== undefined && !options.url && !names.includes(options.cluster))
    throw unknownCluster(config, options.cluster);
  if (options.cluster === undefined && served && names.length === 0) {
    const choices = served.map(({ name }) => name);
    throw new InvalidInput(
      choices.length === 0
        ? `this needs a cluster, but the server at ${options.url ?? ""} has none`
        : `${file ?? ""} lists none of the server's clusters. If the URL is right, choose with --cluster: ${listed(choices)}`,
    );
  }
  const chosen = options.cluster ?? (names.length === 1 ? names[0] : undefined);
  if (chosen !== undefined) return chosen;
  if (names.length > 1) throw new InvalidInput(`choose a cluster with --cluster: ${listed(names)}`);
  if (options.url) return DEFAULT_CLUSTER;
  throw new InvalidInput(
    file === undefined
      ? "this needs a cluster, but there is no current kubeconfig context and no podless.yaml"
      : `${file} lists no cluster`,
  );
}

/** A user's own file narrows the server's clusters, so that a URL left in the environment cannot choose another one. */
function candidates({ config, served }: Configuration): readonly ClusterSummary[] {
  const own = clusterSummaries(config);
  if (!served) return own;
  return own.length === 0 ? served : served.filter(({ name }) => clusterConfig(config, name));
}

function listed(names: readonly string[]): string {
  return `${names.slice(0, 20).join(", ")}${names.length > 20 ? ", ..." : ""}`;
}

/**
 * Where a run goes. A kind that can do without a cluster does, unless there is exactly one to take or one is named.
 * `stated` is the namespace in the user's file.
 */
export function placementFor(
  configuration: Configuration,
  options: SessionOptions,
  kind: Kind,
  stated?: string,
): Placement {
  const named = namedNamespace(options, stated);
  const without =
    options.cluster === NONE || (options.cluster === undefined && !soleClusterServes(configuration, kind, named));
  const cluster = kind.clusterOptional && without ? NONE : chosenCluster(configuration, options);
  if (kind.scope === "cluster") return { cluster, namespace: NONE };
  if (cluster === NONE) return { cluster, namespace: named ?? NONE };
  return { cluster, namespace: named ?? configuration.contextNamespace ?? usualNamespace(configuration, cluster) };
}

/** The first that the user's file lists. Failing that it is "default", unless the server would refuse it. */
function usualNamespace({ config, served }: Configuration, cluster: string): string {
  const firstListed = clusterConfig(config, cluster)?.namespaces?.find(isName);
  const allowed = served?.find(({ name }) => name === cluster)?.namespaces ?? [];
  const allowsDefault = allowed.includes("*") || allowed.includes("default");
  return firstListed ?? (allowsDefault ? undefined : allowed.find(isName)) ?? "default";
}

/** The namespace of `-n` or of the user's file, which must agree if both name one. */
export function namedNamespace({ namespace }: SessionOptions, stated: string | undefined): string | undefined {
  if (stated !== undefined && namespace !== undefined && stated !== namespace)
    throw new InvalidInput(`the file's namespace is "${stated}", but -n says "${namespace}"`);
  return namespace ?? stated;
}

function soleClusterServes(configuration: Configuration, kind: Kind, namespace: string | undefined): boolean {
  const [cluster, ...others] = candidates(configuration);
  if (!cluster || others.length > 0 || !cluster.kinds.includes(kind.name)) return false;
  // Without a file the user has chosen no cluster, so a namespace that the server's one lacks is no mistake.
  const unchosen = configuration.served !== undefined && configuration.file === undefined && namespace !== undefined;
  return !unchosen || cluster.namespaces.some((name) => !isName(name) || name === namespace);
}

/** The context for reading a cluster outside any run, as `doctor` and `chaos plan` do. */
export function checkContext(
  config: Config,
  connect: Connect,
  cluster: string,
  signal = new AbortController().signal,
): CheckContext {
  return { config, signal, now: Date.now, log: SILENT_LOG, cluster: (name = cluster) => connect(name, signal) };
}
