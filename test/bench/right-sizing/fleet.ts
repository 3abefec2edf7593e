// Generated usage of many Deployments: some days of it for Prometheus, and the days after them to judge by.
import { DAY, HOUR, MINUTE, SECOND } from "../../../shared/base/time.ts";
import type { Series } from "../../lab/prometheus.ts";
import { seeded } from "../../simulation/clock.ts";

export const SCRAPE = 30 * SECOND;
const MI = 2 ** 20;

export interface Generated {
  namespace: string;
  name: string;
  requests: { cpu: number; memory: number };
  /** For each replica, in cores and bytes, at each scrape from the start. */
  replicas: { cpu: Float64Array; memory: Float64Array }[];
  /** The scrape at which a release replaces the pods. It comes again in the following days. */
  releaseAt: number;
}

/** How CPU moves, and for how many of each twenty workloads. `phase` is a time of day. */
const SHAPES: [share: number, shape: (time: number, phase: number, isBurst: boolean, age: number) => number][] = [
  [5, () => 1],
  [7, (time, phase) => 1 + 0.6 * Math.sin((2 * Math.PI * (time + phase)) / DAY)],
  [3, (_time, _phase, isBurst) => (isBurst ? 5 : 1)],
  [2, (time, phase) => ((time + phase) % DAY < 4 * HOUR ? 5 : 1)],
  [2, (_time, _phase, _isBurst, age) => (age < 2 * MINUTE ? 6 : 1)],
  [1, () => 0.02],
];

/** The usage of one Deployment for `length` milliseconds, of which the first half is its history. */
export function generate(index: number, seed: number, length: number): Generated {
  const random = seeded(seed * 10_000 + index);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const shape = SHAPES.flatMap(([share, one]) => Array.from({ length: share }, () => one))[index % 20]!;
  const [cores, bytes, phase] = [0.15 * Math.exp(0.8 * normal()), 400 * MI * Math.exp(0.7 * normal()), random() * DAY];
  const scrapes = length / SCRAPE;
  const releaseAt = Math.floor((0.1 + 0.8 * random()) * (scrapes / 2));
  // No day is like another, and one workload in five keeps growing in memory until it is replaced.
  const days = Array.from({ length: length / DAY }, () => [Math.exp(0.08 * normal()), Math.exp(0.05 * normal())]);
  const growth = random() < 0.2 ? 0.15 / DAY : 0;

  const replicas = Array.from({ length: 1 + Math.floor(3 * random()) }, () => {
    const [cpu, memory] = [new Float64Array(scrapes), new Float64Array(scrapes)];
    const share = Math.exp(0.05 * normal());
    let [noise, burstLeft] = [0, 0];
    for (let scrape = 0; scrape < scrapes; scrape++) {
      const [time, age] = [scrape * SCRAPE, ((scrape - releaseAt + scrapes) % (scrapes / 2)) * SCRAPE];
      const [cpuToday, memoryToday] = days[Math.floor(time / DAY)]!;
      noise = 0.8 * noise + 0.09 * normal();
      burstLeft = random() < 0.003 ? 6 : burstLeft - 1;
      cpu[scrape] = cores * share * cpuToday! * shape(time, phase, burstLeft > 0, age) * Math.exp(noise);
      memory[scrape] = 4096 * Math.round((bytes * memoryToday! * (1 + growth * age) * Math.exp(noise / 5)) / 4096);
    }
    return { cpu, memory };
  });

  // Guessed by people: about four in five are too high, and the median is twice the need.
  const guess = () => 2 * Math.exp(0.8 * normal());
  const requests = {
    cpu: Math.ceil((1.6 * cores * guess()) / 0.05) / 20,
    memory: 64 * MI * Math.ceil((1.3 * bytes * guess()) / (64 * MI)),
  };
  return { namespace: `team-${index % 10}`, name: `service-${index}`, requests, replicas, releaseAt };
}

/** What cAdvisor and kube-state-metrics would have given for the first half. */
export function historyOf({ namespace, name, requests, replicas, releaseAt }: Generated, start: number): Series[] {
  const end = replicas[0]!.cpu.length / 2;
  return [
    { replicaSet: `${name}-5d8f7c9b6d`, from: 0, to: releaseAt },
    { replicaSet: `${name}-6c9b4f7d8c`, from: releaseAt, to: end },
  ].flatMap(({ replicaSet, from, to }) => {
    const scrapes = Array.from({ length: to - from }, (_, offset) => from + offset);
    const series = (metric: string, job: string, labels: object, value: (scrape: number) => number, every = 1) => ({
      name: metric,
      labels: { namespace, job, ...labels },
      samples: scrapes.filter((scrape) => scrape % every === 0).map((at) => [start + at * SCRAPE, value(at)] as const),
    });
    const state = (metric: string, labels: object, value = 1) =>
      series(metric, "kube-state-metrics", labels, () => value, 8);
    return [
      state("kube_replicaset_owner", { replicaset: replicaSet, owner_kind: "Deployment", owner_name: name }),
      ...replicas.flatMap(({ cpu, memory }, index) => {
        const pod = `${replicaSet}-x7k2${index}`;
        const container = { pod, container: "app" };
        let seconds = 0;
        return [
          series(
            "container_cpu_usage_seconds_total",
            "kubelet",
            container,
            (at) => (seconds += (cpu[at]! * SCRAPE) / SECOND),
          ),
          series("container_memory_working_set_bytes", "kubelet", container, (at) => memory[at]!),
          state("kube_pod_owner", {
            pod,
            owner_kind: "ReplicaSet",
            owner_name: replicaSet,
            owner_is_controller: "true",
          }),
          state("kube_pod_status_phase", { pod, phase: "Running" }),
          ...Object.entries(requests).map(([resource, value]) =>
            state("kube_pod_container_resource_requests", { ...container, resource }, value),
          ),
        ];
      }),
    ];
  });
}

export function deploymentOf({ namespace, name, requests, replicas }: Generated) {
  const labels = { app: name };
  const resources = { requests: { cpu: `${Math.round(1000 * requests.cpu)}m`, memory: `${requests.memory / MI}Mi` } };
  const template = { metadata: { labels }, spec: { containers: [{ name: "app", image: "none", resources }] } };
  const spec = { replicas: replicas.length, selector: { matchLabels: labels }, template };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace, name }, spec };
}

export type Requests = ReadonlyMap<string, Generated["requests"]>;

/** How these requests, by workload's name, fare in the second half. An overrun is a percentage of all pods' time. */
export function judge(fleet: readonly Generated[], requests: Requests) {
  const [asked, overrun] = [
    { cpu: 0, memory: 0 },
    { cpu: 0, memory: 0 },
  ];
  const overrunInMemory = new Set<string>();
  const pods = fleet.flatMap(({ name, replicas }) => replicas.map((usage) => ({ name, usage })));
  for (const { name, usage } of pods) {
    for (const resource of ["cpu", "memory"] as const) {
      const [request, unseen] = [requests.get(name)![resource], usage[resource].subarray(usage[resource].length / 2)];
      const above = unseen.filter((value) => value > request).length;
      asked[resource] += request;
      overrun[resource] += (100 * above) / unseen.length / pods.length;
      if (resource === "memory" && above > 0) overrunInMemory.add(name);
    }
  }
  return { cores: asked.cpu, gib: asked.memory / 2 ** 30, overrun, workloadsOverrun: overrunInMemory.size };
}
