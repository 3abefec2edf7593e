import * as z from "zod";
import type { KubernetesObject } from "../../../../shared/cluster/cluster.ts";
import type { ProviderVerdict } from "../provider.ts";

/** A container that waits for one of these will not start without someone's help. */
const IMAGE_PULL_ERRORS = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName"];

const jobStatus = z.object({
  conditions: z.array(z.object({ type: z.string(), status: z.string(), message: z.string().optional() })).default([]),
});

const waiting = z.object({ reason: z.string().default(""), message: z.string().default("") });
const containers = z.array(z.object({ name: z.string(), state: z.object({ waiting: waiting.optional() }).optional() }));
const podStatus = z.object({
  initContainerStatuses: containers.default([]),
  containerStatuses: containers.default([]),
});

/** How a Job ended, if it has. */
export function outcomeOfJob(job: KubernetesObject): ProviderVerdict | undefined {
  const holding = jobStatus.parse(job.status ?? {}).conditions.filter(({ status }) => status === "True");
  const failure = holding.find(({ type }) => type === "Failed");
  if (failure) return { type: "judged", phase: "Failed", message: failure.message };
  return holding.some(({ type }) => type === "Complete") ? { type: "judged", phase: "Successful" } : undefined;
}

/** An image that cannot be pulled says nothing about the release. */
export function outcomeOfPod(pod: KubernetesObject): ProviderVerdict | undefined {
  const { initContainerStatuses, containerStatuses } = podStatus.parse(pod.status ?? {});
  for (const { name, state } of [...initContainerStatuses, ...containerStatuses]) {
    if (!state?.waiting || !IMAGE_PULL_ERRORS.includes(state.waiting.reason)) continue;
    const { reason, message } = state.waiting;
    const cause = `Pod ${pod.metadata.name}, container ${name} has terminal error (${reason}): ${message}`;
    return { type: "judged", phase: "Inconclusive", message: cause };
  }
  return undefined;
}
