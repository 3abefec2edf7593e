import { digest } from "../base/digest.ts";
import { truncate } from "../base/text.ts";
import { kubernetesTimestamp, type Instant } from "../base/time.ts";
import type { Cluster, ObjectReference } from "../kubernetes/cluster.ts";
import { isClusterError } from "../kubernetes/errors.ts";
import { EVENTS } from "../kubernetes/resources.ts";

export interface KubernetesEvent {
  readonly about: ObjectReference;
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
  readonly at: Instant;
  /** Tells this Event from others with the same object and reason, such as a metric's name or a run's id. */
  readonly occasion?: string;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Needs `create` on Events. The name is derived, so recording an Event twice leaves one. */
export async function recordEvent(cluster: Cluster, event: KubernetesEvent): Promise<void> {
  const { about, type, reason, message, at, occasion = "", annotations } = event;
  const { apiVersion, kind, namespace, name, uid } = about;
  const stem = name.slice(0, 200).replace(/[.-]+$/, "");
  try {
    // Kubernetes keeps the Events of an object that has no namespace in "default".
    await cluster.create(EVENTS, namespace ?? "default", {
      metadata: { name: `${stem}.${digest([uid, reason, occasion], 16)}`, annotations },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      type,
      reason,
      message: truncate(message, 1000),
      source: { component: "podless" },
      reportingComponent: "podless",
      firstTimestamp: kubernetesTimestamp(at),
      lastTimestamp: kubernetesTimestamp(at),
      count: 1,
    });
  } catch (error) {
    const namespaceIsGoing = isClusterError(error, "Forbidden") && error.message.includes("being terminated");
    if (!namespaceIsGoing && !isClusterError(error, "AlreadyExists", "NotFound")) throw error;
  }
}
