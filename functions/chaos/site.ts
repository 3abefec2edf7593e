import type { Cluster } from "../../shared/cluster/cluster.ts";
import { requireCluster } from "../../shared/cluster/connect.ts";
import { chaosConfig, type ChaosConfig } from "../../shared/config/chaos.ts";
import type { ClusterConfig, Config } from "../../shared/config/config.ts";
import { clusterConfig } from "../../shared/config/lookup.ts";
import type { CheckContext } from "../../shared/doctor/finding.ts";
import type { ConnectAws } from "./pools/aws.ts";

/** One cluster, with all that it takes to look at it. A drill, `chaos plan` and `doctor` share the same checks. */
export interface ChaosCluster {
  readonly cluster: Cluster;
  readonly settings: ClusterConfig;
  readonly chaos: ChaosConfig;
  readonly context: CheckContext;
  readonly aws: ConnectAws;
}

export async function connectChaosCluster(name: string, context: CheckContext, aws: ConnectAws): Promise<ChaosCluster> {
  const settings = requireCluster(context.config, name);
  return { cluster: await context.cluster(name), settings, chaos: chaosOf(context.config, name), context, aws };
}

/** Where chaos was switched off under a drill, the defaults make it a dry run, which calls it off. */
export function chaosOf(config: Config, cluster: string): ChaosConfig {
  return clusterConfig(config, cluster)?.chaos ?? chaosConfig.parse({});
}
