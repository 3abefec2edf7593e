import type { Cluster } from "../cluster/cluster.ts";
import { clusterConfig } from "../config/lookup.ts";
import type { Context } from "../engine/reconciler.ts";
import { NONE } from "../kinds/run-id.ts";
import { notListed } from "./addresses.ts";
import { covers, destinationsFor } from "./egress.ts";
import { HttpError } from "./http.ts";
import { serviceExists } from "./service-proxy.ts";
import { isClusterName, serviceNamed, type Service } from "./service.ts";

/** On whose behalf requests are made. A run without a cluster or a namespace has `NONE` for it. */
export interface Caller {
  readonly cluster: string;
  readonly namespace: string;
  readonly context: Pick<Context, "signal" | "config" | "cluster">;
  /** Values to keep out of messages, beyond the credentials that a request carries. */
  readonly secrets?: readonly string[];
}

type EgressRoute =
  | { readonly via: "cluster"; readonly cluster: Cluster; readonly service: Required<Service> }
  | { readonly via: "network"; readonly publicOnly: boolean };

/** How a URL is reached. When deployed, the configuration alone decides, and what it does not list must be public. */
export async function resolveRoute(url: URL, caller: Caller, deployed: boolean): Promise<EgressRoute> {
  const { config } = caller.context;
  const home = caller.namespace === NONE ? "default" : caller.namespace;
  const listed = destinationsFor(config, caller.cluster).find((entry) => covers(entry, url, home));
  const named = listed ? listed.service : serviceNamed(url.hostname);

  if (deployed && !listed) {
    // `checkout.shop` could be anyone's on the internet. Where shop is a namespace of ours, that is not what was meant.
    const ours = [home, ...(clusterConfig(config, caller.cluster)?.namespaces ?? [])];
    const inCluster = isClusterName(url.hostname) || (named && ours.includes(named.namespace ?? home));
    if (inCluster) throw notListed(url, "an address inside the cluster");
    return { via: "network", publicOnly: true };
  }

  if (caller.cluster !== NONE && named) {
    const service = { ...named, namespace: named.namespace ?? home };
    const cluster =
      listed || named.certain ? await caller.context.cluster(caller.cluster) : await clusterWithService(url, service, caller);
    if (cluster) return { via: "cluster", cluster, service };
  }
  return { via: "network", publicOnly: false };
}

/** The cluster, unless it has no such Service. As in a pod, a Service comes before a host of the same name. */
async function clusterWithService(url: URL, service: Required<Service>, caller: Caller): Promise<Cluster | undefined> {
  // A bare name cannot be a stranger's, so DNS may have it when the cluster cannot say.
  const bare = !url.hostname.includes(".");
  try {
    const cluster = await caller.context.cluster(caller.cluster);
    return ((await serviceExists(cluster, service)) ?? !bare) ? cluster : undefined;
  } catch (error) {
    if (bare) return undefined;
    if (!(error instanceof Error)) throw error;
    throw new HttpError(
      `${url.origin} may be a Service, but ${error.message}. If it is a host, list it under egress with "via: network"`,
    );
  }
}
