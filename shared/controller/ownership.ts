// Which of a cluster's objects podless acts on, and the runs that stand for them.

import type { Config } from "../config/config.ts";
import { clusterConfig, worksIn } from "../config/lookup.ts";
import { ENABLED_LABEL } from "../config/names.ts";
import type { WantedLabels } from "../engine/definition.ts";
import type { NewRun, Stop } from "../kinds/run.ts";
import type { ObjectReference } from "../kubernetes/cluster.ts";
import { referenceTo, type PartialObject } from "../kubernetes/objects.ts";

/** Labels are copied into every event of a run, and Kubernetes does not limit their number. */
const MAX_LABELS = 24;

/** The label that opts a Stage, a HelmRelease or a namespace in: for any installation, or for one instance. */
export function enabledLabels({ instanceId }: Config): WantedLabels {
  return { [ENABLED_LABEL]: ["true", instanceId] };
}

/** Whether the object has the opt-in labels. An object that is being deleted has opted out. */
export function isOptedIn(object: PartialObject | undefined, labels: WantedLabels): boolean {
  if (!object || object.metadata.deletionTimestamp !== undefined) return false;
  return Object.entries(labels).every(([key, values]) => [values].flat().includes(object.metadata.labels?.[key] ?? ""));
}

/** A run that stands for an object. It is tied to the object's UID, and takes a bounded number of its labels. */
export function runForObject<Spec>(object: PartialObject, run: Omit<NewRun<Spec>, "source" | "labels">): NewRun<Spec> {
  const labels = Object.fromEntries(Object.entries(object.metadata.labels ?? {}).slice(0, MAX_LABELS));
  return { ...run, source: referenceTo(object), labels };
}

/** The stop for a run whose object is gone, was replaced, or has opted out. `current` is whatever now has its name. */
export function stopIfOrphaned(
  source: ObjectReference,
  current: PartialObject | undefined,
  noun: string,
  labels: WantedLabels,
): Stop | undefined {
  if (current?.metadata.uid !== source.uid || current.metadata.deletionTimestamp)
    return orphaned(`its ${noun} was deleted`);
  return isOptedIn(current, labels) ? undefined : orphaned(`its ${noun} no longer has our label`);
}

/** The stop for a run that stands for an object in a namespace that podless no longer works in. */
export function stopIfOutOfScope(config: Config, cluster: string, source?: ObjectReference): Stop | undefined {
  const settings = clusterConfig(config, cluster);
  const inScope = settings && (!source || worksIn(settings, source.namespace ?? ""));
  return inScope ? undefined : orphaned("its namespace is no longer in the configuration");
}

export function orphaned(reason: string): Stop {
  return { cause: "orphaned", message: `stopped because ${reason}` };
}
