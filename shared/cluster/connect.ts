import type { ClusterConfig, Config } from "../config/config.ts";
import { clusterConfig } from "../config/lookup.ts";
import { suggestion } from "../parse.ts";
import type { Access } from "./access.ts";
import { ClusterError, type WatchableCluster } from "./cluster.ts";
import type { Connection, Timeouts } from "./connection.ts";

export type ConnectWatchable = (name: string, signal: AbortSignal) => Promise<WatchableCluster>;

/** Ticks take each instance through the whole fleet, and Lambda allows it 1,024 open files. */
const MAX_OPEN_CLUSTERS = 50;

/** Keeps a connection to each configured cluster that is asked for. Until one is, the client is not even loaded. */
export function connectWith(
  config: Config,
  access: (name: string, cluster: ClusterConfig, signal: AbortSignal) => Promise<Access>,
  timeouts: Partial<Timeouts> = {},
): ConnectWatchable {
  const connections = new Map<string, Connection>();
  const recent = new Set<Connection>();
  return async (name, signal) => {
    const cluster = requireCluster(config, name);
    const [{ KubernetesClient }, { Connection, DEFAULT_TIMEOUTS }] = await Promise.all([
      import("./client.ts"),
      import("./connection.ts"),
    ]);
    const connection =
      connections.get(name) ??
      new Connection(name, (deadline) => access(name, cluster, deadline), { ...DEFAULT_TIMEOUTS, ...timeouts });
    connections.set(name, connection);
    keepOpen(recent, connection);
    return new KubernetesClient({ connection, signal });
  };
}

/** `recent` is in order of use, the least recent first. */
function keepOpen(recent: Set<Connection>, connection: Connection): void {
  recent.delete(connection);
  const [oldest] = recent.add(connection);
  if (!oldest || recent.size <= MAX_OPEN_CLUSTERS) return;
  recent.delete(oldest);
  oldest.closeIdleSockets();
}

export function requireCluster(config: Config, name: string): ClusterConfig {
  const cluster = clusterConfig(config, name);
  if (cluster) return cluster;
  const hint = suggestion(name, Object.keys(config.clusters));
  throw new ClusterError(name, "NotConfigured", `is not in the configuration.${hint}`);
}
