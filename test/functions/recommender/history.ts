import { MINUTE } from "../../../shared/base/time.ts";
import type { Series } from "../../lab/prometheus.ts";

export const MI = 2 ** 20;

/** One pod with one container. Its use is a function of the minutes since it started. */
export interface PodHistory {
  namespace?: string;
  pod: string;
  container?: string;
  /** As in "ReplicaSet/web-5d8f7c9b6d". */
  owner?: string;
  labels?: Record<string, string>;
  from: number;
  to: number;
  cpu: (minute: number) => number;
  memory: (minute: number) => number;
  requests?: { cpu?: number; memory?: number };
  memoryLimit?: number;
  oomKilled?: boolean;
  throttled?: boolean;
  /** Series of kube-state-metrics about the container, by name, with a value that never changes. */
  state?: Record<string, number>;
  /** A native sidecar, whose state kube-state-metrics gives under other names. */
  isInit?: boolean;
  /** In minutes. What never changes need not be sampled often. */
  stateEvery?: number;
}

/** The series that cAdvisor and kube-state-metrics would have given. */
export function seriesOf(history: PodHistory): Series[] {
  const { namespace = "shop", pod, container = "app", owner, labels, from, to, requests = {}, memoryLimit } = history;
  const minutes = Array.from({ length: Math.floor((to - from) / MINUTE) + 1 }, (_, minute) => minute);
  const each = (value: (minute: number) => number) =>
    minutes.map((minute) => [from + minute * MINUTE, value(minute)] as const);
  const { stateEvery = 30 } = history;
  const state = (name: string, more: object, value = 1): Series => ({
    name: history.isInit ? name.replace("kube_pod_container", "kube_pod_init_container") : name,
    labels: { namespace, pod, uid: `${pod}-${from}`, ...more },
    samples: each(() => value).filter((_, minute) => minute % stateEvery === 0 || minute === minutes.length - 1),
  });
  const [owner_kind = "<none>", owner_name = "<none>"] = owner?.split("/") ?? [];
  let seconds = 0;
  return [
    {
      name: "container_cpu_usage_seconds_total",
      labels: { namespace, pod, container, id: String(from) },
      samples: each((minute) => (seconds += 60 * history.cpu(minute))),
    },
    {
      name: "container_memory_working_set_bytes",
      labels: { namespace, pod, container, id: String(from) },
      samples: each(history.memory),
    },
    state("kube_pod_owner", { owner_kind, owner_name, owner_is_controller: owner ? "true" : "<none>" }),
    ...(labels ? [state("kube_pod_labels", labels)] : []),
    ...Object.entries(requests).map(([resource, value]) =>
      state("kube_pod_container_resource_requests", { container, resource }, value),
    ),
    ...(memoryLimit
      ? [state("kube_pod_container_resource_limits", { container, resource: "memory" }, memoryLimit)]
      : []),
    ...Object.entries(history.state ?? {}).map(([name, value]) => state(name, { container }, value)),
    ...Object.entries(history.throttled ? { periods: 600, throttled_periods: 120 } : {}).map(([name, perMinute]) => ({
      name: `container_cpu_cfs_${name}_total`,
      labels: { namespace, pod, container },
      samples: each((minute) => minute * perMinute),
    })),
    ...(history.oomKilled
      ? [state("kube_pod_container_status_last_terminated_reason", { container, reason: "OOMKilled" })]
      : []),
  ];
}
