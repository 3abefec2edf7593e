import { requireCluster } from "../../shared/config/lookup.ts";
import { fetchLogTail } from "../../shared/controller/pod-logs.ts";
import type { Context, Environment, Step } from "../../shared/engine/reconciler.ts";
import { isVerdict, keyOf, stoppedStatus } from "../../shared/kinds/run.ts";
import { HEALTH_TYPES, type WorkloadHealthRun } from "../../shared/kinds/workload-health/kind.ts";
import type { PodFailure, WorkloadHealthStatus } from "../../shared/kinds/workload-health/status.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { parseWorkload } from "../../shared/kubernetes/workloads.ts";
import { scopeOf } from "../../shared/workloads/live.ts";
import { observe } from "./observe.ts";
import { fetchPodEvents } from "./pods.ts";
import { assess } from "./rules/assess.ts";
import type { PodTrouble } from "./rules/pods.ts";

const MAX_LOG_BYTES = 4000;

/** Reads the workloads and their new pods afresh, and judges them. */
export async function step(
  run: WorkloadHealthRun,
  context: Context,
  environment: Environment,
): Promise<Step<WorkloadHealthStatus>> {
  if (isVerdict(run.status.phase)) return { status: run.status };
  if (run.stop) {
    const { phase, message } = stoppedStatus(run.stop);
    const lastSeen = run.status.message ? `; last seen ${run.status.message}` : "";
    return { status: { ...run.status, phase, message: message + lastSeen } };
  }

  const { cluster, namespace } = keyOf(run.id);
  const settings = requireCluster(context.config, cluster);
  const scope = { ...scopeOf(context, settings, environment), signal: context.signal };
  const observation = await observe({ ...parseWorkload(run.spec.workload, HEALTH_TYPES), namespace }, run.spec, scope);
  const { status, wakeAt, trouble } = assess(run, observation, context.now());
  if (!trouble || !isVerdict(status.phase)) return { status, wakeAt };
  return { status: { ...status, failure: await fetchFailure(await context.cluster(), trouble) } };
}

/** Adds what a person would look at next: the pod's last Warning, and the end of the container's log. */
async function fetchFailure(cluster: Cluster, { pod, container, log }: PodTrouble): Promise<PodFailure> {
  const { namespace, name } = pod;
  const events = await fetchPodEvents(cluster, pod);
  const source = log && container !== undefined && { namespace, pod: name, container, previous: log === "previous" };
  return {
    namespace,
    pod: name,
    container,
    // BackOff only repeats the container's state.
    event: events.findLast(({ type, reason }) => type === "Warning" && reason !== "BackOff")?.message,
    log: source ? await fetchLogTail(cluster, source, MAX_LOG_BYTES) : undefined,
  };
}
