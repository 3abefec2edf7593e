import type { ClusterConfig, Config } from "../config/config.ts";
import { requireCluster } from "../config/lookup.ts";
import type { Access } from "../kubernetes/access.ts";
import type { WatchableCluster } from "../kubernetes/cluster.ts";
import type { Connection, Timeouts } from "../kubernetes/connection.ts";

export type ConnectWatchable = (name: string, signal: AbortSignal) => Promise<WatchableCluster>;

/** Ticks make each instance call every cluster in the fleet, and Lambda allows it only 1,024 open files. */
const MAX_OPEN_CLUSTERS = 50;

/** Keeps one connection for each configured cluster. The Kubernetes client is loaded when the first one is needed. */
export function connectWith(
  config: Config,
  access: (name: string, cluster: ClusterConfig, signal: AbortSignal, renewing: boolean) => Promise<Access>,
  timeouts: Partial<Timeouts> = {},
): ConnectWatchable {
  const connections = new Map<string, Connection>();
  const recent = new Set<Connection>();
  return async (name, signal) => {
    const cluster = requireCluster(config, name);
    const [{ KubernetesClient }, { Connection, DEFAULT_TIMEOUTS }] = await Promise.all([
      import("../kubernetes/client.ts"),
      import("../kubernetes/connection.ts"),
    ]);
    const connection =
      connections.get(name) ??
      new Connection(name, (...args) => access(name, cluster, ...args), { ...DEFAULT_TIMEOUTS, ...timeouts });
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
