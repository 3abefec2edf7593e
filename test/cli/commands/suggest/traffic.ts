// Generated history: one service's requests, with daily cycles, noise, quiet nights and incidents, as each exporter
// would publish them. The names here are written out again on purpose, from each exporter's documentation.

import { DAY, HOUR, MINUTE } from "../../../../shared/base/time.ts";
import type { Series } from "../../../lab/prometheus.ts";

type Labels = Record<string, string>;

export interface Incident {
  kind: "errors" | "latency" | "crashes" | "oom";
  from: number;
  to: number;
}

export interface Service {
  namespace: string;
  name: string;
  pods: readonly string[];
  from: number;
  to: number;
  seed: number;
  /** Requests a minute at the busiest and the quietest time of day. */
  busiest: number;
  quietest: number;
  errorRate: number;
  medianMs: number;
  incidents: readonly Incident[];
  /** The pods that incidents strike, if not all. */
  struck?: readonly string[];
  scrapeInterval?: number;
}

/** For a week: each kind by day and by night, from ten minutes to three hours long. `shift` moves them all. */
export function incidentsOf(week: number, shift: number): Incident[] {
  const planted = [
    ["errors", 0, 14, 10],
    ["latency", 1, 10, 10],
    ["crashes", 1, 20, 10],
    ["errors", 2, 2, 15],
    ["latency", 3, 3, 20],
    ["errors", 4, 9, 180],
    ["oom", 5, 16, 30],
    ["latency", 6, 13, 90],
  ] as const;
  return planted.map(([kind, day, hour, minutes], index) => {
    const from = week + ((day + shift) % 7) * DAY + hour * HOUR + ((7 * index + 13 * shift) % 60) * MINUTE;
    return { kind, from, to: from + minutes * MINUTE };
  });
}

interface Exporter {
  counter: string;
  histogram: string;
  /** In milliseconds. */
  buckets: readonly number[];
  seconds?: boolean;
  labels(service: Service, pod: string): Labels;
  ok: Labels;
  failed: Labels;
}

const USUAL_BUCKETS = [5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];

export const EXPORTERS = {
  istio: {
    counter: "istio_requests_total",
    histogram: "istio_request_duration_milliseconds",
    buckets: USUAL_BUCKETS,
    labels: ({ namespace, name }, pod) => ({
      reporter: "destination",
      destination_workload: name,
      destination_workload_namespace: namespace,
      pod,
    }),
    ok: { response_code: "200" },
    failed: { response_code: "503" },
  },
  linkerd: {
    counter: "response_total",
    histogram: "response_latency_ms",
    buckets: [10, 20, 30, 40, 50, 100, 200, 300, 400, 500, 1000, 2000, 5000],
    labels: ({ namespace, name }, pod) => ({ direction: "inbound", namespace, deployment: name, pod }),
    ok: { classification: "success", status_code: "200" },
    failed: { classification: "failure", status_code: "500" },
  },
  opentelemetry: {
    counter: "http_server_request_duration_seconds_count",
    histogram: "http_server_request_duration_seconds",
    buckets: [5, 10, 25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 10_000],
    seconds: true,
    labels: ({ namespace, name }, pod) => ({ job: `${namespace}/${name}`, instance: pod }),
    ok: { http_response_status_code: "200" },
    failed: { http_response_status_code: "500", error_type: "500" },
  },
  // Spring Boot publishes no buckets unless it is asked to.
  micrometer: {
    counter: "http_server_requests_seconds_count",
    histogram: "http_server_requests_seconds",
    buckets: [],
    seconds: true,
    labels: ({ namespace }, pod) => ({ namespace, pod, uri: "/cart" }),
    ok: { status: "200", outcome: "SUCCESS" },
    failed: { status: "500", outcome: "SERVER_ERROR" },
  },
  "ingress-nginx": {
    counter: "nginx_ingress_controller_requests",
    histogram: "nginx_ingress_controller_request_duration_seconds",
    buckets: USUAL_BUCKETS,
    seconds: true,
    labels: ({ namespace, name }, pod) => ({
      namespace: "ingress-nginx",
      exported_namespace: namespace,
      exported_service: name,
      controller_pod: `controller-${pod.slice(-5)}`,
    }),
    ok: { status: "200" },
    failed: { status: "502" },
  },
  "envoy-gateway": {
    counter: "envoy_cluster_upstream_rq_xx",
    histogram: "envoy_cluster_upstream_rq_time",
    buckets: USUAL_BUCKETS,
    labels: ({ namespace, name }, pod) => ({
      envoy_cluster_name: `httproute/${namespace}/${name}/rule/0`,
      pod: `envoy-${pod.slice(-5)}`,
    }),
    ok: { envoy_response_code_class: "2" },
    failed: { envoy_response_code_class: "5" },
  },
} satisfies Record<string, Exporter>;

function randomFrom(seed: number) {
  let state = seed * 2_654_435_761;
  const uniform = () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  const poisson = (mean: number) => {
    if (mean > 30) return Math.max(0, Math.round(mean + Math.sqrt(mean) * normal()));
    let count = 0;
    for (let product = uniform(); product > Math.exp(-mean); product *= uniform()) count++;
    return count;
  };
  return { uniform, normal, poisson };
}

function counter(name: string, labels: Labels) {
  let total = 0;
  const samples: [number, number][] = [];
  return { series: { name, labels, samples }, add: (at: number, more: number) => samples.push([at, (total += more)]) };
}

const incidentAt = ({ incidents, struck, pods }: Service, pod: string, at: number) =>
  (struck ?? pods).includes(pod) ? incidents.find(({ from, to }) => at > from && at <= to) : undefined;

/** Every request is drawn by itself. Load raises latency, and about twice a day one minute is much worse. */
export function requestHistory(exporter: Exporter, service: Service): Series[] {
  const { uniform, normal, poisson } = randomFrom(service.seed);
  const { scrapeInterval = MINUTE, busiest, quietest, pods } = service;
  const scale = exporter.seconds ? 1000 : 1;
  const bounds = exporter.buckets.length > 0 ? [...exporter.buckets, Infinity] : [];
  return pods.flatMap((pod) => {
    const labels = exporter.labels(service, pod);
    const ok = counter(exporter.counter, { ...labels, ...exporter.ok });
    const failed = counter(exporter.counter, { ...labels, ...exporter.failed });
    const sum = counter(`${exporter.histogram}_sum`, labels);
    const buckets = bounds.map((bound) =>
      counter(`${exporter.histogram}_bucket`, { ...labels, le: bound === Infinity ? "+Inf" : String(bound / scale) }),
    );
    let drift = 0;
    for (let at = service.from + 7000; at <= service.to; at += scrapeInterval) {
      const load = Math.sin((Math.PI * (at - 3 * HOUR)) / DAY) ** 4;
      drift = 0.98 * drift + 0.015 * normal();
      const kind = incidentAt(service, pod, at)?.kind;
      const isBlip = uniform() < scrapeInterval / DAY;
      const perMinute = (quietest + (busiest - quietest) * load) * Math.exp(drift);
      const requests = poisson((perMinute * scrapeInterval) / MINUTE / pods.length);
      // At night it takes more to stand out from chance, in the data as for whoever is on call.
      const outage = load < 0.1 ? 0.6 : 0.08;
      const errorRate = kind === "errors" ? outage : service.errorRate * (isBlip ? 10 : 1 + load);
      const slowdown = kind === "latency" ? (load < 0.1 ? 8 : 3) : isBlip ? 2 : 1;
      const median = service.medianMs * (1 + 0.5 * load) * Math.exp(drift) * slowdown;
      const within = bounds.map(() => 0);
      let [errors, milliseconds] = [0, 0];
      for (let request = 0; request < requests; request++) {
        const latency = median * Math.exp(0.5 * normal());
        milliseconds += latency;
        if (uniform() < errorRate) errors++;
        for (let index = bounds.length - 1; index >= 0 && latency <= bounds[index]!; index--) within[index]!++;
      }
      ok.add(at, requests - errors);
      // A counter of errors does not exist until the first one.
      if (errors > 0 || failed.series.samples.length > 0) failed.add(at, errors);
      sum.add(at, milliseconds / scale);
      buckets.forEach((bucket, index) => bucket.add(at, within[index]!));
    }
    return [ok, failed, sum, ...buckets].map(({ series }) => series).filter(({ samples }) => samples.length > 0);
  });
}

/** The first pod's container crashes with the kubelet's back-off during an incident, and otherwise about once a week. */
export function restartHistory(service: Service): Series[] {
  const { uniform } = randomFrom(service.seed + 1);
  return service.pods.flatMap((pod, index) => {
    const labels = { namespace: service.namespace, pod, container: "app" };
    const restarts = counter("kube_pod_container_status_restarts_total", labels);
    const killed: [number, number][] = [];
    let wasKilled = false;
    for (let at = service.from + 11_000; at <= service.to; at += MINUTE) {
      const incident = index === 0 ? incidentAt(service, pod, at) : undefined;
      const minute =
        incident?.kind === "crashes" || incident?.kind === "oom" ? Math.floor((at - incident.from) / MINUTE) : -1;
      const crashes =
        minute < 0
          ? Number(index === 0 && uniform() < MINUTE / (7 * DAY))
          : ([2, 1, 1][minute] ?? Number(minute % 5 === 0));
      if (crashes > 0) wasKilled = incident?.kind === "oom";
      restarts.add(at, crashes);
      if (wasKilled) killed.push([at, 1]);
    }
    const name = "kube_pod_container_status_last_terminated_reason";
    const reasons = killed.length > 0 ? [{ name, labels: { ...labels, reason: "OOMKilled" }, samples: killed }] : [];
    return [restarts.series, ...reasons];
  });
}
