import { MINUTE, SECOND, type Instant } from "../../../shared/base/time.ts";
import type { UsageSource } from "./source.ts";

export const METRICS = {
  cpu: "container_cpu_usage_seconds_total",
  memory: "container_memory_working_set_bytes",
  owner: "kube_pod_owner",
  labels: "kube_pod_labels",
  replicaSetOwner: "kube_replicaset_owner",
  requests: "kube_pod_container_resource_requests",
  limits: "kube_pod_container_resource_limits",
  ended: "kube_pod_container_status_terminated_reason",
  lastEnded: "kube_pod_container_status_last_terminated_reason",
  lastEndedAt: "kube_pod_container_status_last_terminated_timestamp",
  restarts: "kube_pod_container_status_restarts_total",
  periods: "container_cpu_cfs_periods_total",
  throttledPeriods: "container_cpu_cfs_throttled_periods_total",
  autoscaler: "kube_horizontalpodautoscaler_info",
  autoscalerTarget: "kube_horizontalpodautoscaler_spec_target_metric",
} as const;

/** The time after `from`, up to and with `to`. */
export interface Window {
  readonly from: Instant;
  readonly to: Instant;
}

export interface PodName {
  readonly namespace: string;
  readonly name: string;
}

/** The labels that name a container. */
export const CONTAINER = ["namespace", "pod", "container"] as const;

/** A pod that ended just before a window can still have a sample in it. */
export const LOOK_BACK = 5 * MINUTE;

export function selector({ matchers }: UsageSource, metric: string, ...more: readonly string[]): string {
  return `${metric}{${[...matchers, ...more].join(",")}}`;
}

/** Matches exactly these values, whatever characters they have. */
function oneOf(label: string, values: readonly string[]): string {
  const escaped = [...new Set(values)].map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return `${label}=~${JSON.stringify(escaped.join("|"))}`;
}

/** The containers of these pods. It also matches one pod's name in another's namespace. */
export function among(pods: readonly PodName[]): string[] {
  const [namespaces, names] = [pods.map(({ namespace }) => namespace), pods.map(({ name }) => name)];
  return [oneOf("namespace", namespaces), oneOf("pod", names), 'container!=""', 'container!="POD"'];
}

export function inNamespaces(namespaces: readonly string[]): string {
  return namespaces.includes("*") ? 'namespace!=""' : oneOf("namespace", namespaces);
}

export function span(milliseconds: number): string {
  return `[${Math.ceil(milliseconds / SECOND)}s]`;
}

/** The series that existed at any time in a window, when evaluated at its end, with only these labels. */
export function seenIn({ from, to }: Window, series: string, labels: readonly string[]): string {
  return `max by (${labels.join(",")}) (max_over_time(${series}${span(to - from + LOOK_BACK)}))`;
}

/** kube-state-metrics has a metric of its own for init containers, and so for native sidecars. */
export function withInitContainerMetric(metric: string): string[] {
  return [metric, metric.replace("_pod_container_", "_pod_init_container_")];
}

/** The name under which kube-state-metrics exports a pod's label. */
export function exportedLabel(name: string): string {
  return `label_${name
    .replace(/\W/g, "_")
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .toLowerCase()}`;
}
