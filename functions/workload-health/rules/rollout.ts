// How far a controller has got with its current template, by the rules of `kubectl rollout status` and kstatus.

import { counted, truncate } from "../../../shared/base/text.ts";
import type { HealthState } from "../../../shared/kinds/stage-health/status.ts";
import { findCondition } from "../../../shared/kubernetes/objects.ts";
import { replicasOf, type PodController, type TemplateRevision } from "../../../shared/workloads/pod-controller.ts";
import type { Pod } from "./pods.ts";

/** Something that keeps a workload from being Healthy. */
export interface Issue {
  readonly state: Exclude<HealthState, "Healthy">;
  readonly reason: string;
  readonly message: string;
}

export interface ObservedWorkload {
  readonly controller: PodController;
  /** Absent until the controller has made a revision of the current template. */
  readonly current?: TemplateRevision;
  /** Those of the current revision. */
  readonly pods: readonly Pod[];
}

/** The first thing that the rollout is waiting for, or why its controller has given up. */
export function rolloutIssue({ controller, current, pods }: ObservedWorkload): Issue | undefined {
  const { type, object, spec, status, observed } = controller;
  const progressing = (reason: string, message: string): Issue => ({ state: "Progressing", reason, message });
  if (object.metadata.deletionTimestamp !== undefined) return progressing("Terminating", "it is being deleted");
  if (!observed) return progressing("NotObserved", "its controller has not seen the latest change");

  if (type === "rollout" && status.phase === "Degraded")
    return { state: "Unhealthy", reason: "Degraded", message: `it is Degraded: ${truncate(status.message, 300)}` };
  const stalled = findCondition(status.conditions, "Progressing", "False");
  // The condition outlives the rollout that it was about, until the next one makes progress.
  if (
    current &&
    stalled?.reason === "ProgressDeadlineExceeded" &&
    stalled.message?.includes(`"${current.name}"`) !== false
  )
    return { state: "Unhealthy", reason: stalled.reason, message: "it has passed its progress deadline" };

  const { desired, updated, available, old } = replicasOf(controller);
  if (!current || updated < desired) {
    const progress = `${current ? updated : 0} of ${counted(desired, "pod")} updated`;
    return progressing("Updating", [progress, ...holdOf(controller)].join(", and "));
  }
  if (old > 0) return progressing("Updating", `${counted(old, "old pod")} still running`);
  // The status may lag behind the pods, or be ahead of them, so both must agree.
  const ready = Math.min(available, pods.filter((pod) => pod.ready).length);
  if (ready < desired) return progressing("Unavailable", `${ready} of ${counted(desired, "new pod")} available`);
  if (type === "rollout" && (status.phase !== "Healthy" || status.stableRS !== status.currentPodHash || spec.paused))
    return progressing("NotPromoted", `it has not been promoted: ${truncate(status.message || status.phase, 300)}`);
  return undefined;
}

/** Why the controller is making no more new pods, if it says. */
function holdOf({ type, spec, status }: PodController): string[] {
  const { partition } = spec.updateStrategy.rollingUpdate;
  const refusal = findCondition(status.conditions, "ReplicaFailure")?.message;
  if (spec.paused || (type === "rollout" && status.phase === "Paused")) return ["it is paused"];
  if (spec.updateStrategy.type === "OnDelete") return ["its strategy is OnDelete"];
  if (partition > 0) return [`its partition is ${partition}`];
  return refusal === undefined ? [] : [truncate(refusal, 300)];
}
