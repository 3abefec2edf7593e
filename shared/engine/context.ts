import type { Kind } from "../kinds/kind.ts";
import { isVerdict, keyOf, type Run, type RunId, type RunStatus } from "../kinds/run.ts";
import type { Cluster, Connect } from "../kubernetes/cluster.ts";
import { isClusterError, isOutage } from "../kubernetes/errors.ts";
import type { Meter, Runtime, Store } from "./ports.ts";
import type { Context, RunReader } from "./reconciler.ts";

const MAX_NAMESAKES = 20;

export function contextFor(runtime: Runtime, cluster: string, signal: AbortSignal, receipt?: string): Context {
  const { now, log, config, records, store, connect, meter } = runtime;
  const connected = countingFaults(connect, meter);
  return {
    now,
    signal,
    log,
    config,
    records,
    receipt,
    runs: runReader(store),
    cluster: (name = cluster) => connected(name, signal),
  };
}

function runReader(store: Store): RunReader {
  return {
    async get<Spec, Status extends RunStatus>(kind: Kind<Spec, Status>, id: RunId) {
      if (keyOf(id).kind !== kind.name) throw new Error(`${id} is not a ${kind.name}`);
      // An item under this kind's name was checked when it was started, and only its reconciler has written it since.
      return (await store.read(id))?.run as Run<Spec, Status> | undefined;
    },
    async *live(kind, cluster) {
      for await (const summary of store.unsettled(kind.name, cluster)) {
        if (!isVerdict(summary.status.phase)) yield summary;
      }
    },
    async liveNamed(key) {
      const { items } = await store.list({ ...key, limit: MAX_NAMESAKES });
      return items.filter(({ status }) => !isVerdict(status.phase));
    },
  };
}

/** Counts the calls that fail because a cluster is down or forbids them, even if the reconciler handles the error. */
function countingFaults(connect: Connect, meter: Meter): Connect {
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
