import * as z from "zod";
import { truncate } from "../../shared/base/text.ts";
import { section, text } from "../../shared/kargo/fields.ts";
import type { Cluster } from "../../shared/kubernetes/cluster.ts";
import { isPermanent } from "../../shared/kubernetes/errors.ts";
import { EVENTS, PODS } from "../../shared/kubernetes/resources.ts";
import {
  HASH_LABELS,
  podSelector,
  type PodController,
  type TemplateRevision,
} from "../../shared/workloads/pod-controller.ts";
import { isBeingCreated, readPod, type Pod } from "./rules/pods.ts";

/** The pods of one revision. Those that are being deleted or were evicted are left out, as their controller does. */
export async function fetchPods(
  cluster: Cluster,
  controller: PodController,
  revision: TemplateRevision,
): Promise<Pod[]> {
  const { type, namespace, object } = controller;
  const labelSelector = [podSelector(controller), `${HASH_LABELS[type]}=${revision.hash}`].filter(Boolean).join(",");
  const pods: Pod[] = [];
  for await (const each of cluster.list(PODS, { namespace, labelSelector })) {
    const { ownerReferences = [], deletionTimestamp } = each.metadata;
    const isOurs = ownerReferences.some(({ uid, name }) => uid === object.metadata.uid || name === revision.name);
    const pod = isOurs && deletionTimestamp === undefined ? readPod(each) : undefined;
    if (pod && !pod.ended) pods.push(pod);
  }
  // The pods of a revision have the same volumes, so one of them tells.
  const waiting = pods.find(isBeingCreated);
  const missingVolume = waiting && missingVolumeIn(await fetchPodEvents(cluster, waiting));
  return pods.map((pod) => (pod === waiting ? { ...pod, missingVolume } : pod));
}

const eventSchema = z.object({
  type: text,
  reason: text,
  message: text,
  lastTimestamp: text,
  metadata: section({ creationTimestamp: text }),
});

type PodEvent = Pick<z.output<typeof eventSchema>, "type" | "reason" | "message">;

/** Oldest first. Events only add to an explanation, so a user who may not read them gets none. */
export async function fetchPodEvents(cluster: Cluster, { namespace, uid }: Pod): Promise<PodEvent[]> {
  const events: z.output<typeof eventSchema>[] = [];
  try {
    for await (const event of cluster.list(EVENTS, { namespace, fieldSelector: `involvedObject.uid=${uid}` }))
      events.push(eventSchema.parse(event));
  } catch (error) {
    if (!isPermanent(error)) throw error;
  }
  const timeOf = (event: (typeof events)[number]): string => event.lastTimestamp || event.metadata.creationTimestamp;
  return events
    .sort((a, b) => timeOf(a).localeCompare(timeOf(b)))
    .map(({ type, reason, message }) => ({ type, reason, message: truncate(message.trim(), 400) }));
}

/** Only an Event says that a volume's Secret or ConfigMap is missing. A pull begins once every volume is mounted. */
function missingVolumeIn(events: readonly PodEvent[]): string | undefined {
  if (events.some(({ reason }) => reason === "Pulling" || reason === "Pulled")) return undefined;
  const isMissing = /\b(secret|configmap) "[^"]+" not found|references non-existent/;
  return events.findLast(({ reason, message }) => reason === "FailedMount" && isMissing.test(message))?.message;
}
