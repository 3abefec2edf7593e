import type { Cluster } from "../cluster/cluster.ts";
import { pathOf } from "../cluster/paths.ts";
import { parseStatus } from "../cluster/refusal.ts";
import { SERVICES } from "../cluster/resources.ts";
import { hasPathTraversal } from "./egress.ts";
import { HttpError } from "./http.ts";
import type { RequestLimits, WireRequest, WireResponse } from "./message.ts";
import { proxyName, type Service } from "./service.ts";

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
  if (failure) throw refuse(`answered ${reply.status}: ${failure.message}`);

  // The API server rewrites a redirect to point into itself.
  const location = reply.headers.location?.split(root).at(-1);
  return { ...reply, headers: { ...reply.headers, location } };
}

/** `undefined` if we may not ask. */
export async function serviceExists(
  cluster: Cluster,
  { namespace, name }: Required<Service>,
): Promise<boolean | undefined> {
  const { status } = await cluster.request({
    method: "GET",
    path: pathOf(cluster.name, SERVICES, { namespace, name }),
  });
  return status === 200 || (status === 404 ? false : undefined);
}
