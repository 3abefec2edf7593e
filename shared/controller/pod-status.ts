// How a Job or a Pod that a run has created is getting on.

import * as z from "zod";
import { truncate } from "../base/text.ts";
import type { KubernetesObject } from "../kubernetes/cluster.ts";
import { conditionsSchema, findCondition } from "../kubernetes/objects.ts";

const MAX_QUOTE_CHARS = 300;

const terminated = z.object({
  exitCode: z.number(),
  reason: z.string().optional(),
  message: z.string().optional(),
  finishedAt: z.string().nullish(),
});

const containerStatus = z.object({
  name: z.string(),
  state: z
    .object({
      waiting: z.object({ reason: z.string().optional(), message: z.string().optional() }).optional(),
      terminated: terminated.optional(),
    })
    .optional(),
  lastState: z.object({ terminated: terminated.optional() }).optional(),
});

type ContainerStatus = z.output<typeof containerStatus>;

const containerList = z.array(z.object({ name: z.string(), restartPolicy: z.string().optional() })).default([]);
const specSchema = z.object({ initContainers: containerList, containers: containerList }).prefault({});

const statusSchema = z
  .object({
    phase: z.string().optional(),
    reason: z.string().optional(),
    message: z.string().optional(),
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

/** The `reason` has the kubelet's or the scheduler's own words too. */
export function podState(pod: KubernetesObject): CompletionState {
  const { phase, reason, message, conditions } = statusSchema.parse(pod.status);
  if (phase === "Succeeded") return { phase };
  const [culprit] = failedContainers(pod);
  const exit = culprit && exitText(culprit);
  if (phase === "Failed") return { phase, reason: reason ? withQuote(reason, message) : exit };

  const waiting = containerStatuses(pod).flatMap(({ state }) => (state?.waiting?.reason ? state.waiting : []));
  // Every other container waits while one cannot start.
  const stuck =
    findCondition(conditions, "PodScheduled", "False") ??
    waiting.find((each) => !STARTING.includes(each.reason ?? "")) ??
    waiting[0];
  if (!exit) return { phase: "Running", reason: stuck?.reason && withQuote(stuck.reason, stuck.message) };
  const then = culprit.state?.terminated ? "but the Pod has not ended" : "and is being restarted";
  return { phase: "Running", reason: `${exit}, ${then}` };
}

/** What a container waits for when nothing is known to be wrong. */
export const STARTING = ["ContainerCreating", "PodInitializing"];

function withQuote(start: string, message: string | undefined): string {
  return message?.trim() ? `${start}: ${truncate(message.replace(/\s+/g, " ").trim(), MAX_QUOTE_CHARS)}` : start;
}

function exitText({ name, state, lastState }: ContainerStatus): string {
  const { exitCode, reason = "Error", message } = state?.terminated ?? lastState?.terminated ?? {};
  const text = `container ${name} exited with code ${exitCode}`;
  // With the reason Error, the message is the container's own, and may be the end of its log.
  return reason === "Error" ? text : withQuote(`${text} (${reason})`, message);
}

/** A native sidecar comes last: the kubelet kills it once the others have ended, whatever they did. */
function failedContainers(pod: KubernetesObject): ContainerStatus[] {
  const { initContainers } = specSchema.parse(pod.spec);
  const isSidecar = ({ name }: ContainerStatus): number =>
    Number(initContainers.some((each) => each.name === name && each.restartPolicy === "Always"));
  return containerStatuses(pod)
    .filter(({ state, lastState }) => (state?.terminated ?? lastState?.terminated)?.exitCode)
    .sort((a, b) => isSidecar(a) - isSidecar(b));
}

/** The names of a Pod's containers, with the one that made it fail first. */
export function containersByBlame(pod: KubernetesObject): string[] {
  const { containers, initContainers } = specSchema.parse(pod.spec);
  return [...new Set([...failedContainers(pod), ...containers, ...initContainers].map(({ name }) => name))];
}

/** The statuses of a Pod's init containers, followed by those of its other containers. */
export function containerStatuses(pod: KubernetesObject): ContainerStatus[] {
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
