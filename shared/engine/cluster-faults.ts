import { isClusterError, isOutage, type Cluster, type Connect } from "../cluster/cluster.ts";
import type { Meter } from "./ports.ts";

/** Counts each call on which a cluster was down or refused us, even if the reconciler made a verdict of it. */
export function countingFaults(connect: Connect, meter: Meter): Connect {
  const count = (error: unknown): never => {
    if (isOutage(error) || isClusterError(error, "Forbidden")) meter("ClusterFaults", 1, error.cluster);
    throw error;
  };
  return async (name, signal): Promise<Cluster> => {
    const cluster = await connect(name, signal).catch(count);
    return {
      name: cluster.name,
      get: (...args) => cluster.get(...args).catch(count),
      create: (...args) => cluster.create(...args).catch(count),
      update: (...args) => cluster.update(...args).catch(count),
      patch: (...args) => cluster.patch(...args).catch(count),
      delete: (...args) => cluster.delete(...args).catch(count),
      resource: (...args) => cluster.resource(...args).catch(count),
      request: (...args) => cluster.request(...args).catch(count),
      async *list(...args) {
        try {
          yield* cluster.list(...args);
        } catch (error) {
          count(error);
        }
      },
    };
  };
}
