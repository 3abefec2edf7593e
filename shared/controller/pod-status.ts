// How a Job or a Pod that a run has created is getting on.

import * as z from "zod";
import type { KubernetesObject } from "../kubernetes/cluster.ts";
import { conditionsSchema, findCondition } from "../kubernetes/objects.ts";

const containerStatus = z.object({
  name: z.string(),
  state: z
    .object({
      waiting: z.object({ reason: z.string().optional(), message: z.string().optional() }).optional(),
      terminated: z
        .object({ exitCode: z.number(), reason: z.string().optional(), finishedAt: z.string().nullish() })
        .optional(),
    })
    .optional(),
});

const statusSchema = z
  .object({
    phase: z.string().optional(),
    reason: z.string().optional(),
    completionTime: z.string().nullish(),
    conditions: conditionsSchema,
    initContainerStatuses: z.array(containerStatus).default([]),
    containerStatuses: z.array(containerStatus).default([]),
  })
  .prefault({});

interface CompletionState {
  readonly phase: "Running" | "Succeeded" | "Failed";
  /** Why it failed, or why it has not started, in a few words. */
  readonly reason?: string;
  /** The controller's longer account of the same. */
  readonly message?: string;
}

export function jobState(job: KubernetesObject): CompletionState {
  const { conditions } = statusSchema.parse(job.status);
  const failure = findCondition(conditions, "Failed");
  if (failure) return { phase: "Failed", reason: failure.reason, message: failure.message };
  return { phase: findCondition(conditions, "Complete") ? "Succeeded" : "Running" };
}

export function podState(pod: KubernetesObject): CompletionState {
  const { phase, reason, conditions } = statusSchema.parse(pod.status);
  if (phase === "Succeeded") return { phase };
  const containers = containerStatuses(pod);
  if (phase === "Failed") {
    const [exit] = containers.flatMap(({ name, state }) => {
      const { exitCode, reason: why = "Error" } = state?.terminated ?? {};
      return exitCode ? `container ${name} exited with code ${exitCode}${why === "Error" ? "" : ` (${why})`}` : [];
    });
    return { phase, reason: reason ?? exit };
  }
  const waiting = containers.find(({ state }) => state?.waiting?.reason !== undefined)?.state?.waiting;
  return { phase: "Running", reason: (findCondition(conditions, "PodScheduled", "False") ?? waiting)?.reason };
}

/** The statuses of a Pod's init containers, followed by those of its other containers. */
export function containerStatuses(pod: KubernetesObject): z.output<typeof containerStatus>[] {
  const status = statusSchema.parse(pod.status);
  return [...status.initContainerStatuses, ...status.containerStatuses];
}

/** How long a finished Pod or Job ran by the cluster's own clocks, if its status says. */
export function runDuration(object: KubernetesObject): number | undefined {
  const ends = [
    statusSchema.parse(object.status).completionTime,
    ...containerStatuses(object).map(({ state }) => state?.terminated?.finishedAt),
  ];
  const end = Math.max(...ends.flatMap((time) => (time ? Date.parse(time) : [])));
  const duration = end - Date.parse(object.metadata.creationTimestamp ?? "");
  return Number.isFinite(duration) ? duration : undefined;
}
