import { onTestFinished } from "vitest";
import type { Cluster } from "../../../shared/kubernetes/cluster.ts";
import { configSchema, type ConfigInput } from "../../../shared/config/config.ts";
import type { HttpRequest } from "../../../shared/egress/http.ts";
import { EgressClient } from "../../../shared/egress/client.ts";
import { startHttpServer } from "../../lab/http-server.ts";

/** A loopback server that lasts for one test. */
export async function serve(...given: Parameters<typeof startHttpServer>) {
  const server = await startHttpServer(...given);
  onTestFinished(() => server.stop());
  return server;
}

interface Setting {
  deployed?: boolean;
  egress?: ConfigInput["egress"];
  cluster?: Cluster;
  /** The names that exist. Every one of them is 127.0.0.1, so no test can dial anything else. */
  names?: string[];
  env?: Record<string, string>;
}

/** A network with a clock of its own and no real DNS, and a caller in the namespace shop. */
export function networkFor({ deployed = false, egress, cluster, names = [], env = {} }: Setting = {}) {
  const clock = { now: Date.parse("2026-12-01T14:00:00Z") };
  const lookups: string[] = [];
  const resolve = async (name: string) => {
    lookups.push(name);
    return names.includes(name) ? [{ address: "127.0.0.1", family: 4 }] : [];
  };
  const network = new EgressClient({ deployed, env, secrets: [] }, { resolve, clock: () => clock.now });
  const config = configSchema.parse({
    egress,
    clusters: { prod: { egress, namespaces: ["shop", "billing"] }, other: {} },
  });
  const step = new AbortController();
  const context = { config, signal: step.signal, cluster: async () => cluster! };
  const caller = { cluster: cluster ? "prod" : "-", namespace: "shop", context };

  const send = (url: string, request: Partial<HttpRequest> = {}, as: object = {}) =>
    network.client({ ...caller, ...as })({ method: "GET", url, timeoutMs: 20_000, ...request });
  return { send, clock, lookups, step, caller, http: network.client(caller) };
}

export const failureOf = (work: Promise<unknown>): Promise<any> =>
  work.then(
    (result) => Promise.reject(new Error(`expected a failure, but got ${JSON.stringify(result)}`)),
    (error: unknown) => error,
  );
