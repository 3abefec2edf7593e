import {
  connectAws,
  connectChaosCluster,
  MACHINE_DEPLOYMENTS,
  NODE_POOLS,
  type ChaosCluster,
} from "../../../functions/chaos/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { withAnyMatch } from "../../../shared/config/namespaces.ts";
import { chaosConfig, nameOfGroup, type GroupConfig } from "../../../shared/config/chaos.ts";
import { requireCluster } from "../../../shared/config/lookup.ts";
import { drillKind } from "../../../shared/kinds/drill/kind.ts";
import { checkPlacement } from "../../../shared/kinds/kind.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import type { Cluster } from "../../../shared/kubernetes/cluster.ts";
import { listIfServed } from "../../../shared/kubernetes/errors.ts";
import {
  checkContext,
  chosenCluster,
  connectAsUser,
  readWrittenConfiguration,
  type Configuration,
} from "../../configuration.ts";
import type { SessionOptions } from "../../options.ts";
import { note } from "../../terminal/output.ts";

const NEVER = new AbortController().signal;

/** Reads the configuration for a command that calls the cluster directly, and not through the stack. */
export function directConfiguration({ url, ...options }: SessionOptions): Promise<Configuration> {
  return readWrittenConfiguration(options).then((written) => {
    // A pause must not wait for a list of namespaces, nor fail for want of the right to one.
    const configuration = { ...written, config: withAnyMatch(written.config) };
    if (!url) return configuration;
    if (configuration.file === undefined && options.context === undefined) {
      throw new InvalidInput(
        `this goes to the cluster itself and not to ${url}, and the current context may be another cluster. ` +
          "Name the stack's configuration with --config, or the cluster with --context",
      );
    }
    note("This uses your own credentials for the cluster, not the URL. The stack sees the same lock and pause.");
    return configuration;
  });
}

/** The chosen cluster. With no file, chaos is on for it as a dry run, in every pool that it shows. */
export async function connectChosenCluster(
  given: Configuration,
  { url: _url, ...options }: SessionOptions,
): Promise<{ configuration: Configuration; target: ChaosCluster }> {
  const name = chosenCluster(given, options);
  const connect = connectAsUser(given, options);
  let { config } = given;
  if (given.file === undefined) {
    const chaos = { ...chaosConfig.parse({}), groups: await poolsIn(await connect(name, NEVER)) };
    config = { ...config, clusters: { [name]: { ...requireCluster(config, name), chaos } } };
  }
  checkPlacement(config, drillKind, { cluster: name, namespace: NONE });
  const context = checkContext(config, connect, name);
  const target = await connectChaosCluster(name, context, connectAws({ deployed: false, env: given.env }));
  return { configuration: { ...given, config }, target };
}

async function poolsIn(cluster: Cluster): Promise<GroupConfig[]> {
  const groups: GroupConfig[] = [];
  for await (const { metadata } of listIfServed(cluster.list(NODE_POOLS)))
    groups.push({ karpenter: metadata.name, guard: [] });
  for await (const { metadata } of listIfServed(cluster.list(MACHINE_DEPLOYMENTS))) {
    const { namespace = "", name } = metadata;
    const taken = groups.some((group) => nameOfGroup(group) === name);
    groups.push({ clusterApi: `${namespace}/${name}`, name: taken ? `${namespace}.${name}` : undefined, guard: [] });
  }
  return groups;
}
