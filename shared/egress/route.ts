import type { WireRequest } from "../base/http.ts";
import { clusterConfig } from "../config/lookup.ts";
import type { Context } from "../engine/reconciler.ts";
import { NONE } from "../kinds/run.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { pathOf } from "../kubernetes/paths.ts";
import { SERVICES } from "../kubernetes/resources.ts";
import { parseStatus } from "../kubernetes/response.ts";
import {
  covers,
  destinationsFor,
  hasPathTraversal,
  isClusterName,
  proxyName,
  serviceNamed,
  type Service,
} from "./destinations.ts";
import { HttpError, type RequestLimits, type WireResponse } from "./http.ts";
import { notListed } from "./sockets.ts";

/** On whose behalf requests are made. A run without a cluster or a namespace has `NONE` for it. */
export interface Caller {
  readonly cluster: string;
  readonly namespace: string;
  /** The id of the run that asks, so that its timeouts are not held against other runs. */
  readonly run?: string;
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
      listed || named.certain
        ? await caller.context.cluster(caller.cluster)
        : await clusterWithService(url, service, caller);
    if (cluster) return { via: "cluster", cluster, service };
  }
  return { via: "network", publicOnly: false };
}

/** Returns the cluster if it has this Service. As in a pod, a Service takes precedence over a host of the same name. */
async function clusterWithService(url: URL, service: Required<Service>, caller: Caller): Promise<Cluster | undefined> {
  // A bare name cannot be a public host, so it is safe to fall back to DNS when the cluster cannot be asked.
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

/** The API server would read these as being about its own caller, and would not pass them on. */
const IDENTITY_HEADER = /^(authorization$|impersonate-|x-remote-)/;
const METHODS = ["GET", "POST", "PUT"] as const;

/** Reaches a Service from outside its cluster, by way of the API server. */
export async function throughServiceProxy(
  cluster: Cluster,
  service: Required<Service>,
  { method, url, headers, body }: WireRequest,
  { timeoutMs, maxBytes }: RequestLimits,
): Promise<WireResponse> {
  const refuse = (why: string): HttpError =>
    new HttpError(`${url.origin} is reached through the API server of cluster "${cluster.name}", which ${why}`);

  const identity = Object.keys(headers).find((name) => IDENTITY_HEADER.test(name));
  if (identity !== undefined) throw refuse(`cannot pass on the ${identity} header. Give it an address in a network`);
  if (hasPathTraversal(url)) throw refuse('cannot be given a path with ".." in it');
  const verb = METHODS.find((known) => known === method);
  if (!verb) throw refuse(`is sent only ${METHODS.join(", ")}`);

  const root = `/api/v1/namespaces/${service.namespace}/services/${proxyName(service, url)}/proxy`;
  const path = root + url.pathname + url.search;
  const reply = await cluster.request({ method: verb, path, headers, body, timeoutMs, maxBytes });

  const failure = reply.status >= 400 && reply.status !== 429 && parseStatus(reply);
  if (failure) {
    const hint = /endpoints|no service port/.test(failure.message)
      ? ". If it is an ExternalName Service, which cannot be reached this way, use the name that it points to"
      : "";
    throw refuse(`answered ${reply.status}: ${failure.message}${hint}`);
  }

  // The API server rewrites a redirect to point into itself.
  const location = reply.headers.location?.split(root).at(-1);
  return { ...reply, headers: { ...reply.headers, location } };
}

/** Whether the Service exists, or `undefined` if we lack the permission to read it. */
async function serviceExists(cluster: Cluster, { namespace, name }: Required<Service>): Promise<boolean | undefined> {
  const { status } = await cluster.request({
    method: "GET",
    path: pathOf(cluster.name, SERVICES, { namespace, name }),
  });
  return status === 200 || (status === 404 ? false : undefined);
}
