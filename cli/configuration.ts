import { existsSync } from "node:fs";
import { InvalidInput } from "../shared/base/errors.ts";
import { SILENT_LOG } from "../shared/base/log.ts";
import { configSchema, type Config } from "../shared/config/config.ts";
import { clusterConfig } from "../shared/config/lookup.ts";
import type { ConnectWatchable } from "../shared/controller/connect.ts";
import type { CheckContext } from "../shared/engine/reconciler.ts";
import { unknownCluster, type Kind, type Placement } from "../shared/kinds/kind.ts";
import { NONE } from "../shared/kinds/run.ts";
import type { Connect } from "../shared/kubernetes/cluster.ts";
import { CONFIG_FILE, loadConfig } from "../shared/manifests/config-file.ts";
import { connectLocal, currentContext } from "./cluster/connect.ts";
import type { ConfigOptions, SessionOptions } from "./options.ts";

/** With no file, this is the name of the current kubeconfig context. */
export const DEFAULT_CLUSTER = "default";
/** What is on for it: all that destroys nothing and changes no pod. */
const DEFAULT_CAPABILITIES = { analysis: {}, helmTest: {}, stageHealth: {} };

export interface Configuration {
  readonly config: Config;
  /** Absent if the configuration was made up from the kubeconfig. */
  readonly file?: string;
  /** The environment, with `--kubeconfig` applied. */
  readonly env: NodeJS.ProcessEnv;
  /** The kubeconfig context's, if there is no file. */
  readonly contextNamespace?: string;
}

export async function readConfiguration(options: ConfigOptions & { url?: string }): Promise<Configuration> {
  const env = options.kubeconfig === undefined ? process.env : { ...process.env, KUBECONFIG: options.kubeconfig };
  const file = options.config ?? (existsSync(CONFIG_FILE) ? CONFIG_FILE : undefined);
  if (file !== undefined) return { config: loadConfig(file).config, file, env };
  const context = options.url ? undefined : await currentContext(env, options.context);
  const config = configSchema.parse({ clusters: context ? { [DEFAULT_CLUSTER]: DEFAULT_CAPABILITIES } : {} });
  return { config, env, contextNamespace: context?.namespace };
}

/** Reaches the configured clusters with the user's own credentials. */
export function connectAsUser({ config, env }: Configuration, { context, cluster }: ConfigOptions): ConnectWatchable {
  return connectLocal(config, { env, context, cluster });
}

/** The cluster that `--cluster` names, or the only one. */
export function chosenCluster({ config, file }: Configuration, options: ConfigOptions & { url?: string }): string {
  const names = Object.keys(config.clusters);
  // What is behind a URL has a configuration of its own, and says so itself if it lacks the cluster.
  if (options.cluster !== undefined && !options.url && !names.includes(options.cluster))
    throw unknownCluster(config, options.cluster);
  const chosen = options.cluster ?? (names.length === 1 ? names[0] : undefined);
  if (chosen !== undefined) return chosen;
  if (names.length > 1)
    throw new InvalidInput(
      `choose a cluster with --cluster: ${names.slice(0, 20).join(", ")}${names.length > 20 ? ", ..." : ""}`,
    );
  if (options.url) return DEFAULT_CLUSTER;
  throw new InvalidInput(
    file === undefined
      ? "this needs a cluster, but there is no current kubeconfig context and no podless.yaml"
      : `${file} lists no cluster`,
  );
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
    options.cluster === NONE || (options.cluster === undefined && !soleClusterServes(configuration.config, kind));
  const cluster = kind.clusterOptional && without ? NONE : chosenCluster(configuration, options);
  if (kind.scope === "cluster") return { cluster, namespace: NONE };
  if (cluster === NONE) return { cluster, namespace: named ?? NONE };
  const [firstListed] = clusterConfig(configuration.config, cluster)?.namespaces?.filter((name) => name !== "*") ?? [];
  return { cluster, namespace: named ?? configuration.contextNamespace ?? firstListed ?? "default" };
}

/** The namespace of `-n` or of the user's file, which must agree if both name one. */
export function namedNamespace({ namespace }: SessionOptions, stated: string | undefined): string | undefined {
  if (stated !== undefined && namespace !== undefined && stated !== namespace)
    throw new InvalidInput(`the file's namespace is "${stated}", but -n says "${namespace}"`);
  return namespace ?? stated;
}

function soleClusterServes(config: Config, { capability }: Kind): boolean {
  const [cluster, ...others] = Object.values(config.clusters);
  return (
    cluster !== undefined && others.length === 0 && (capability === undefined || cluster[capability] !== undefined)
  );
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
