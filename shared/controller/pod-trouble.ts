// Why a Pod or a Job has not passed, where its own status does not say.

import * as z from "zod";
import { truncate } from "../base/text.ts";
import type { Cluster, KubernetesObject } from "../kubernetes/cluster.ts";
import { isClusterError } from "../kubernetes/errors.ts";
import { EVENTS, PODS } from "../kubernetes/resources.ts";
import { podState, STARTING } from "./pod-status.ts";

const MAX_LISTED = 100;
const MAX_EVENT_CHARS = 400;

const eventSchema = z.object({
  reason: z.string().default(""),
  message: z.string().default(""),
  lastTimestamp: z.string().nullish(),
});

/** Newest first. By the Job's UID, since an earlier Job of this name may have left Pods. */
export async function fetchJobPods(cluster: Cluster, { metadata }: KubernetesObject): Promise<KubernetesObject[]> {
  const pods: KubernetesObject[] = [];
  const labelSelector = `batch.kubernetes.io/controller-uid=${metadata.uid}`;
  for await (const pod of cluster.list(PODS, { namespace: metadata.namespace, labelSelector }))
    if (pods.push(pod) === MAX_LISTED) break;
  return newestFirst(pods);
}

export function newestFirst(pods: readonly KubernetesObject[]): KubernetesObject[] {
  const made = ({ metadata }: KubernetesObject): string => metadata.creationTimestamp ?? "";
  return pods.toSorted((a, b) => made(b).localeCompare(made(a)));
}

/** A volume that cannot be mounted shows only in an Event. */
export async function fetchPodTrouble(cluster: Cluster, pod: KubernetesObject): Promise<string | undefined> {
  const { reason } = podState(pod);
  return (reason && STARTING.includes(reason) ? await fetchWarning(cluster, pod) : undefined) ?? reason;
}

/** What is wrong with the Job's newest Pod. If it has none, as when Pod Security refuses them, an Event says why. */
export async function fetchJobTrouble(
  cluster: Cluster,
  job: KubernetesObject,
  [newest]: readonly KubernetesObject[],
): Promise<string | undefined> {
  return newest ? fetchPodTrouble(cluster, newest) : fetchWarning(cluster, job);
}

/** The newest Warning about an object. It only adds to a message, so one that cannot be read is left out. */
async function fetchWarning(cluster: Cluster, { metadata }: KubernetesObject): Promise<string | undefined> {
  const events: z.output<typeof eventSchema>[] = [];
  const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning,reason!=BackoffLimitExceeded,reason!=DeadlineExceeded`;
  try {
    for await (const event of cluster.list(EVENTS, { namespace: metadata.namespace, fieldSelector }))
      if (events.push(eventSchema.parse(event)) === MAX_LISTED) break;
  } catch (error) {
    if (!isClusterError(error)) throw error;
  }
  const newest = events.sort((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? "")).at(-1);
  return newest && truncate(`${newest.reason}: ${newest.message}`, MAX_EVENT_CHARS);
}
