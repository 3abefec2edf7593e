/** A Kubernetes Service, as a URL names it. */
export interface Service {
  readonly name: string;
  /** Absent for a bare name, which is in the run's own namespace. */
  readonly namespace?: string;
  /** `name.namespace` and a bare name could also be hosts in DNS. */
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
