import { InvalidInput } from "../../../shared/base/errors.ts";
import { quoted } from "../../../shared/base/text.ts";
import type { Series } from "../../../shared/egress/prometheus.ts";
import { RESOURCES, type ResourceName } from "../../../shared/right-sizing/amounts.ts";
import { isAutoscaled } from "../../../shared/right-sizing/constraints.ts";
import type { Autoscaled } from "../../../shared/right-sizing/records.ts";
import {
  labelsRead,
  ownerKey,
  workloadOf,
  type Controller,
  type IdentityRules,
  type Workload,
} from "../../../shared/right-sizing/workload.ts";
import { exportedLabel, inNamespaces, METRICS, seenIn, selector, type PodName, type Window } from "./promql.ts";
import type { UsageSource } from "./source.ts";

export interface WorkloadPods {
  readonly workload: Workload;
  readonly pods: readonly PodName[];
  /** What an autoscaler scales it on, if anything. */
  readonly autoscaled?: readonly ResourceName[];
}

interface SeenPod extends PodName {
  readonly labels: Record<string, string>;
  controller?: Controller;
}

/** The labels by which Thanos, Mimir, OpenTelemetry and the managed services commonly tell clusters apart. */
const CLUSTER_LABELS = [
  "cluster",
  "cluster_name",
  "cluster_id",
  "clusterName",
  "k8s_cluster",
  "k8s_cluster_name",
  "kube_cluster_name",
  "kubernetes_cluster",
];

/** Throws `InvalidInput` if the series are of several clusters, whose workloads would be merged by their names. */
export async function refuseSeveralClusters(
  source: UsageSource,
  window: Window,
  namespaces: readonly string[],
): Promise<void> {
  const of = (metric: string): string => selector(source, metric, inNamespaces(namespaces));
  const queries = [
    seenIn(window, of(METRICS.owner), CLUSTER_LABELS),
    // A cluster may send cAdvisor's series and not those of kube-state-metrics.
    seenIn({ from: window.to, to: window.to }, of(METRICS.memory), CLUSTER_LABELS),
  ];
  const series = await source.instant(queries.join(" or "), window.to);
  for (const label of CLUSTER_LABELS) {
    const values = [...new Set(series.flatMap(({ labels }) => labels[label] ?? []))].sort();
    if (values.length < 2) continue;
    const shown = values.slice(0, 10).map((value) => quoted(value, 60));
    throw new InvalidInput(
      `Prometheus holds several clusters: the label "${label}" has the values ${shown.join(", ")}. ` +
        `Choose one with podScaler.prometheus.labels, or with --prometheus-label ${label}=VALUE`,
    );
  }
}

/** The namespaces that had pods in a window. */
export async function fetchNamespaces(source: UsageSource, window: Window): Promise<string[]> {
  const series = await source.instant(seenIn(window, selector(source, METRICS.owner), ["namespace"]), window.to);
  return series.flatMap(({ labels }) => labels.namespace ?? []);
}

/** The autoscalers of each namespace, at the window's end. */
async function fetchAutoscalers(
  source: UsageSource,
  { to }: Window,
  namespaces: readonly string[],
): Promise<Map<string, Autoscaled[]>> {
  const id = ["namespace", "horizontalpodautoscaler"];
  const ask = async (metric: string, labels: string[], ...matchers: string[]): Promise<Series["labels"][]> => {
    const series = selector(source, metric, inNamespaces(namespaces), ...matchers);
    return (await source.instant(seenIn({ from: to, to }, series, [...id, ...labels]), to)).map((one) => one.labels);
  };
  const idOf = (labels: Series["labels"]): string => id.map((name) => labels[name]).join("/");
  const targets = new Map(
    (await ask(METRICS.autoscaler, ["scaletargetref_kind", "scaletargetref_name"])).map((one) => [idOf(one), one]),
  );
  const found = new Map<string, Autoscaled[]>();
  for (const metric of await ask(METRICS.autoscalerTarget, ["metric_name"], 'metric_name=~"cpu|memory"')) {
    const { namespace, scaletargetref_kind: kind, scaletargetref_name: name } = targets.get(idOf(metric)) ?? {};
    if (!namespace || !kind || !name) continue;
    const resource = metric.metric_name === "cpu" ? "cpu" : "memory";
    found.set(namespace, [...(found.get(namespace) ?? []), { owner: ownerKey({ kind, name }), resource }]);
  }
  return found;
}

/** The workloads that had pods in a window, in order of key. */
export async function fetchWorkloadPods(
  source: UsageSource,
  window: Window,
  namespaces: readonly string[],
  rules: IdentityRules,
): Promise<WorkloadPods[]> {
  const ask = async (metric: string, labels: readonly string[], ...matchers: string[]): Promise<Series["labels"][]> => {
    const series = selector(source, metric, inNamespaces(namespaces), ...matchers);
    return (await source.instant(seenIn(window, series, ["namespace", ...labels]), window.to)).map((one) => one.labels);
  };

  const pods = new Map<string, SeenPod>();
  const podOf = ({ namespace = "", pod: name = "" }: Readonly<Record<string, string>>): SeenPod => {
    const pod = pods.get(`${namespace}/${name}`) ?? { namespace, name, labels: {} };
    pods.set(`${namespace}/${name}`, pod);
    return pod;
  };

  for (const seen of await ask(METRICS.owner, ["pod", "owner_kind", "owner_name"], 'owner_is_controller!="false"')) {
    if (seen.owner_kind && seen.owner_name) podOf(seen).controller = { kind: seen.owner_kind, name: seen.owner_name };
  }
  const exported = labelsRead(rules).map((name) => [name, exportedLabel(name)] as const);
  for (const seen of exported.length > 0 ? await ask(METRICS.labels, ["pod", ...exported.map(([, as]) => as)]) : []) {
    const { labels } = podOf(seen);
    for (const [name, as] of exported) if (seen[as]) labels[name] = seen[as];
  }
  const ofRollouts = await ask(METRICS.replicaSetOwner, ["owner_name"], 'owner_kind="Rollout"');
  const rollouts = new Set(ofRollouts.map(({ namespace = "", owner_name: name = "" }) => `${namespace}/${name}`));

  const autoscalers = await fetchAutoscalers(source, window, namespaces);

  const workloads = new Map<string, { workload: Workload; pods: PodName[]; autoscaled?: ResourceName[] }>();
  for (const pod of pods.values()) {
    const found = workloadOf(pod, rules);
    if (!found) continue;
    const isRollout = found.kind === "Deployment" && rollouts.has(`${found.namespace}/${found.name}`);
    const workloadPods = workloads.get(found.key) ?? {
      workload: isRollout ? { ...found, kind: "Rollout" } : found,
      pods: [],
    };
    workloadPods.pods.push({ namespace: pod.namespace, name: pod.name });
    const [{ controller }, autoscaled] = [pod, autoscalers.get(pod.namespace) ?? []];
    const scaledOn = RESOURCES.filter((resource) => controller && isAutoscaled({ autoscaled }, controller, resource));
    if (scaledOn.length > 0) workloadPods.autoscaled = scaledOn;
    workloads.set(found.key, workloadPods);
  }
  return [...workloads.values()].sort((a, b) => (a.workload.key < b.workload.key ? -1 : 1));
}
