// The exporters whose metrics we know, and how each one labels a workload's series.

import type { PodControllerType, WorkloadReference } from "../../../shared/kubernetes/workloads.ts";

export interface Workload extends WorkloadReference<PodControllerType> {
  /** The name of its Service or route, for the sources that know it only by that. */
  readonly service: string;
}

/** For each label, the operator and the quoted value, as in `="shop"`. */
export type Matchers = Readonly<Record<string, string>>;

/** One way in which a source's series may be labelled, which depends on how it is scraped. */
export interface Scope {
  readonly matchers: Matchers;
  /** The label that has the name of the workload's own pod, if there may be one. */
  readonly podLabel?: string;
  /** What the user should check, if these labels could take in more than the workload. */
  readonly caveat?: string;
}

export interface Source {
  readonly title: string;
  /** The counter by which it is recognised. */
  readonly counter: string;
  /** The likeliest first. */
  scopes(workload: Workload): Scope[];
}

export interface RequestSource extends Source {
  /** A request has failed if it has any one of these. */
  readonly failures: readonly Matchers[];
  /** A histogram of latencies, without `_bucket`. */
  readonly histogram: string;
  readonly unit: "seconds" | "milliseconds";
}

export const is = (value: string): string => `=${JSON.stringify(value)}`;
export const matches = (pattern: string): string => `=~${JSON.stringify(pattern)}`;
/** A dot is all that a Kubernetes name can have that means something in a pattern. */
const literal = (name: string): string => name.replaceAll(".", "[.]");

const SERVER_ERROR = matches("5..");
/** Unknown, deadline exceeded, unimplemented, internal, unavailable and data loss. The HTTP status is 200 for all. */
const GRPC_SERVER_ERROR = matches("2|4|12|13|14|15");

/** Sources that see each pod's own traffic come before those that see only what enters the cluster. */
export const REQUEST_SOURCES = {
  istio: {
    title: "Istio",
    counter: "istio_requests_total",
    failures: [{ response_code: SERVER_ERROR }, { grpc_response_status: GRPC_SERVER_ERROR }],
    histogram: "istio_request_duration_milliseconds",
    unit: "milliseconds",
    scopes({ type, name, namespace }) {
      // Older versions take each of a Rollout's ReplicaSets for a workload.
      const workload = type === "rollout" ? matches(`${literal(name)}(-${ANY_HASH})?`) : is(name);
      const destination = { destination_workload_namespace: is(namespace), destination_workload: workload };
      return [
        { matchers: { reporter: is("destination"), ...destination }, podLabel: "pod" },
        { matchers: { reporter: is("waypoint"), ...destination } },
      ];
    },
  },

  linkerd: {
    title: "Linkerd",
    counter: "response_total",
    failures: [{ classification: is("failure") }],
    histogram: "response_latency_ms",
    unit: "milliseconds",
    // Probes, and scrapes of the proxy's own port, would count as traffic when there is none.
    scopes: (workload) =>
      byPod(workload, {
        direction: is("inbound"),
        route_name: '!="probe"',
        srv_port: '!="4191"',
        target_port: '!="4191"',
      }),
  },

  opentelemetry: {
    title: "OpenTelemetry",
    counter: "http_server_request_duration_seconds_count",
    failures: [{ http_response_status_code: SERVER_ERROR }, { error_type: '!=""' }],
    histogram: "http_server_request_duration_seconds",
    unit: "seconds",
    scopes: (workload) => [
      ...byPod(workload, {}, [["k8s_namespace_name", "k8s_pod_name"], ...SCRAPED]),
      { matchers: { job: is(`${workload.namespace}/${workload.service}`) } },
      {
        // A job that was scraped has a namespace, and the scopes above would have found the workload's.
        matchers: { job: is(workload.service), namespace: is(""), k8s_namespace_name: is("") },
        caveat: "These series name no namespace, so a service of the same name in another would be counted too.",
      },
    ],
  },

  micrometer: {
    title: "Micrometer",
    counter: "http_server_requests_seconds_count",
    failures: [{ status: SERVER_ERROR }],
    histogram: "http_server_requests_seconds",
    unit: "seconds",
    scopes: (workload) => byPod(workload, { uri: '!~"/actuator.*"' }),
  },

  "ingress-nginx": {
    title: "ingress-nginx",
    counter: "nginx_ingress_controller_requests",
    failures: [{ status: SERVER_ERROR }],
    histogram: "nginx_ingress_controller_request_duration_seconds",
    unit: "seconds",
    // Without honorLabels, a ServiceMonitor keeps both labels for the controller's own namespace and Service.
    scopes: ({ namespace, service }): Scope[] => [
      { matchers: { exported_namespace: is(namespace), exported_service: is(service) } },
      { matchers: { exported_namespace: is(namespace), service: is(service) } },
      { matchers: { namespace: is(namespace), service: is(service), exported_namespace: is("") } },
    ],
  },

  "envoy-gateway": {
    title: "Envoy Gateway",
    counter: "envoy_cluster_upstream_rq_xx",
    failures: [{ envoy_response_code_class: is("5") }],
    histogram: "envoy_cluster_upstream_rq_time",
    unit: "milliseconds",
    scopes: ({ namespace, service }) => [
      { matchers: { envoy_cluster_name: matches(`httproute/${namespace}/${literal(service)}/rule/.+`) } },
    ],
  },
} as const satisfies Record<string, RequestSource>;

export const KUBE_STATE_METRICS = {
  title: "kube-state-metrics",
  counter: "kube_pod_container_status_restarts_total",
  terminations: "kube_pod_container_status_last_terminated_reason",
  scopes: (workload: Workload) => byPod(workload, {}, [["exported_namespace", "exported_pod"], ...SCRAPED]),
} as const;

/** The labels for the namespace and the pod that the usual scrape configurations add. */
const SCRAPED = [
  ["namespace", "pod"],
  ["kubernetes_namespace", "kubernetes_pod_name"],
] as const;

function byPod(workload: Workload, more: Matchers, labels: readonly (readonly [string, string])[] = SCRAPED): Scope[] {
  const pods = podPattern(workload);
  if (pods === undefined) return [];
  return labels.map(([namespace, pod]) => ({
    matchers: { [namespace]: is(workload.namespace), [pod]: matches(pods), ...more },
    podLabel: pod,
  }));
}

/** A pod template's hash is a 32-bit number whose decimal digits are spelled with these characters. */
const HASH_CHARACTER = "[4-9bcdf]";
const MIN_HASH_LENGTH = 6;
export const ANY_HASH = `${HASH_CHARACTER}{${MIN_HASH_LENGTH},10}`;
const RANDOM_SUFFIX = "[b-z2-9]{5}";
/** The API server cuts the start of a generated name to this length before it adds the suffix. */
const MAX_GENERATED_PREFIX = 58;

/**
 * A pattern for the names of the workload's pods, which `checkout-api`'s or `checkout-db`'s do not match. It is
 * `undefined` for a name so long that too little of it is left in a pod's name to be sure.
 */
export function podPattern({ type, name }: Pick<Workload, "type" | "name">): string | undefined {
  const room = MAX_GENERATED_PREFIX - `${name}-`.length;
  if (type === "statefulset") return `${literal(name)}-[0-9]+`;
  if (type === "daemonset") return room >= 0 ? `${literal(name)}-${RANDOM_SUFFIX}` : undefined;
  if (keepsWholeHash(name)) return revisionPattern(name, ANY_HASH);
  return room >= MIN_HASH_LENGTH ? `${literal(name)}-${ANY_HASH}-?${RANDOM_SUFFIX}` : undefined;
}

export function keepsWholeHash(name: string): boolean {
  return `${name}-0123456789-`.length <= MAX_GENERATED_PREFIX;
}

/** The pods of the ReplicaSets whose hash matches `hash`. */
export function revisionPattern(name: string, hash: string, suffix = RANDOM_SUFFIX): string {
  return `${literal(name)}-${hash}-${suffix}`;
}

export function selector(metric: string, ...matchers: readonly Matchers[]): string {
  const terms = matchers.flatMap((each) => Object.entries(each).map(([label, value]) => label + value));
  return `${metric}{${terms.join(", ")}}`;
}
