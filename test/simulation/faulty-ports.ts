import type { Runtime } from "../../shared/engine/ports.ts";
import type { Cluster, Connect } from "../../shared/kubernetes/cluster.ts";
import { ClusterError } from "../../shared/kubernetes/errors.ts";
import type { CallOptions, Invocation } from "./invocation.ts";

type Ports = Pick<Runtime, "store" | "records" | "workQueue" | "publisher" | "connect">;

/** The same ports, with every call made through an invocation, where it takes time and can go wrong. */
export function faultyPorts({ store, records, workQueue, publisher, connect }: Ports, invocation: Invocation): Ports {
  const aws = <Result>(effect: () => Promise<Result>) => invocation.call(effect, { repeats: true });
  return {
    store: {
      read: (id) => aws(() => store.read(id)),
      write: (item, expected) => aws(() => store.write(item, expected)),
      unsettled: (...args) => page(invocation, () => store.unsettled(...args)),
      list: (query) => aws(() => store.list(query)),
    },
    records: {
      get: (type, key) => aws(() => records.get(type, key)),
      list: (...args) => page(invocation, () => records.list(...args)),
      // The adapter makes a repeat of these harmless, by a revision that this interface does not show.
      put: (...args) => invocation.call(() => records.put(...args)),
      delete: (...args) => aws(() => records.delete(...args)),
    },
    workQueue: {
      send: (...args) => aws(() => workQueue.send(...args)),
      sendAll: (...args) => aws(() => workQueue.sendAll(...args)),
    },
    publisher: { publish: (events) => aws(() => publisher.publish(events)) },
    connect: faultyConnect(connect, invocation),
  };
}

function faultyConnect(connect: Connect, invocation: Invocation): Connect {
  return async (name, signal): Promise<Cluster> => {
    const cluster = await connect(name, signal);
    const options = { error: () => new ClusterError(name, "Unreachable", "simulated fault") };
    const call = <Result>(effect: () => Promise<Result>) =>
      signal.aborted
        ? Promise.reject(new ClusterError(name, "Interrupted", "out of time"))
        : invocation.call(effect, options);
    return {
      name,
      get: (...args) => call(() => cluster.get(...args)),
      create: (...args) => call(() => cluster.create(...args)),
      update: (...args) => call(() => cluster.update(...args)),
      patch: (...args) => call(() => cluster.patch(...args)),
      delete: (...args) => call(() => cluster.delete(...args)),
      resource: (...args) => call(() => cluster.resource(...args)),
      request: (...args) => call(() => cluster.request(...args)),
      list: (...args) => page(invocation, () => cluster.list(...args), options),
    };
  };
}

async function* page<Entry>(invocation: Invocation, list: () => AsyncIterable<Entry>, options?: CallOptions) {
  yield* await invocation.call(async () => {
    const entries: Entry[] = [];
    for await (const entry of list()) entries.push(entry);
    return entries;
  }, options);
}
