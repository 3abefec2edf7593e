import type { Config } from "../config/config.ts";
import type { Egress, EgressEntry } from "../config/cluster-access.ts";
import { clusterConfig } from "../config/lookup.ts";
import { NONE } from "../kinds/run.ts";

/** An entry of `egress`, with all that it implies. */
export interface Destination {
  readonly url: URL;
  readonly via?: EgressEntry["via"];
  readonly sigv4?: EgressEntry["sigv4"];
  readonly service?: Service;
  readonly aws?: { readonly service: "aps" | "monitoring"; readonly region: string };
}

const AWS_HOST =
  /(?:^|\.)(aps-workspaces|monitoring)(?:-fips)?\.([a-z0-9-]+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$/;

export function destinations(egress: Egress): Destination[] {
  return egress.map((given) => {
    const entry: EgressEntry = typeof given === "string" ? { url: given } : given;
    const url = new URL(entry.url);
    const aws = awsEndpoint(url);
    const sigv4 = entry.sigv4 ?? (aws && {});
    return { url, via: entry.via, sigv4, aws, service: serviceNamed(url.hostname, entry.via) };
  });
}

/** What is listed for a cluster's runs, or for those that have no cluster. */
export function destinationsFor(config: Config, cluster: string): Destination[] {
  return destinations((cluster === NONE ? config : clusterConfig(config, cluster))?.egress ?? []);
}

export function awsEndpoint(url: URL): Destination["aws"] {
  const [, name, region] = AWS_HOST.exec(url.hostname) ?? [];
  return region === undefined ? undefined : { service: name === "monitoring" ? name : "aps", region };
}

/** Whether an entry lists a URL that was named in `namespace`. All the spellings of a Service are one. */
export function covers(listed: Destination, url: URL, namespace: string): boolean {
  if (listed.url.protocol !== url.protocol || listed.url.port !== url.port) return false;
  const named = serviceNamed(url.hostname, listed.url.hostname === url.hostname ? listed.via : undefined);
  const sameHost = listed.service
    ? named?.name === listed.service.name && (named.namespace ?? namespace) === (listed.service.namespace ?? namespace)
    : listed.url.hostname === url.hostname;
  const prefix = listed.url.pathname.replace(/\/?$/, "/");
  return sameHost && (prefix === "/" || (`${url.pathname}/`.startsWith(prefix) && !hasPathTraversal(url)));
}

/** Parsing removes a plain `..`, but a server may decode a disguised one and then follow it. */
export function hasPathTraversal(url: URL): boolean {
  return /(\/|%2f|%5c)(\.|%2e){2}($|\/|%2f|%5c|;)|%25(2e|2f|5c)/i.test(url.pathname);
}

/** A Kubernetes Service, as a URL names it. */
export interface Service {
  readonly name: string;
  /** Absent for a bare name, which is in the run's own namespace. */
  readonly namespace?: string;
  /** Whether it can only be a Service. `name.namespace` and a bare name could also be hosts in DNS. */
  readonly certain: boolean;
}

const LABEL = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?";
const CLUSTER_SUFFIX = /\.(svc|cluster\.local\.?)$/;
const FULL_NAME = new RegExp(`^(${LABEL})\\.(${LABEL})\\.svc(?:\\.cluster\\.local\\.?)?$`);
const SHORT_NAME = new RegExp(`^(${LABEL})(?:\\.(${LABEL}))?$`);
/** Endings that are taken for DNS without asking. Many others, such as `.shop`, `.dev` and `.prod`, are namespaces too. */
const HOST_ENDINGS = /(^|\.)localhost$|\.(com|org|net|io|edu|gov|internal|local|lan|localdomain)$/;

/** The Service that a host name may stand for. `via` is what the configuration says of it. */
export function serviceNamed(hostname: string, via?: "cluster" | "network"): Service | undefined {
  if (via === "network") return undefined;
  const full = FULL_NAME.exec(hostname);
  const short = via === "cluster" || !HOST_ENDINGS.test(hostname) ? SHORT_NAME.exec(hostname) : null;
  const [, name, namespace] = full ?? short ?? [];
  return name === undefined ? undefined : { name, namespace, certain: full !== null || via === "cluster" };
}

/** Whether only a cluster's DNS knows this name. Pods have such names too. */
export function isClusterName(hostname: string): boolean {
  return CLUSTER_SUFFIX.test(hostname);
}

/** How the API server's paths, and so RBAC's `resourceNames`, name one port of a Service. */
export function proxyName(service: Service, url: URL): string {
  return url.protocol === "https:" ? `https:${service.name}:${url.port || 443}` : `${service.name}:${url.port || 80}`;
}
