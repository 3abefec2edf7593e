import type { Series } from "../../../shared/egress/prometheus.ts";
import {
  labelsRead,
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
}

interface SeenPod extends PodName {
  readonly labels: Record<string, string>;
  controller?: Controller;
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

  const workloads = new Map<string, { workload: Workload; pods: PodName[] }>();
  for (const pod of pods.values()) {
    const found = workloadOf(pod, rules);
    if (!found) continue;
    const isRollout = found.kind === "Deployment" && rollouts.has(`${found.namespace}/${found.name}`);
    const workloadPods = workloads.get(found.key) ?? {
      workload: isRollout ? { ...found, kind: "Rollout" } : found,
      pods: [],
    };
    workloadPods.pods.push({ namespace: pod.namespace, name: pod.name });
    workloads.set(found.key, workloadPods);
  }
  return [...workloads.values()].sort((a, b) => (a.workload.key < b.workload.key ? -1 : 1));
}
