import type { KubernetesObject, Resource } from "../../../shared/cluster/cluster.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import type { HookRun } from "../../../shared/kinds/helm-test/status.ts";
import type { HookManifest } from "../rules/manifest.ts";
import type { Trial } from "../trial.ts";

/** On each object that a run makes. A step that is tried again adopts only an object with its own mark. */
const MARK_ANNOTATION = `${PREFIX}helm-test`;

/** With the time, since an id can be used again once its run has expired. */
function markOf({ run }: Trial, index: number): string {
  return `${run.id} ${run.createdAt} ${index}`;
}

function resourceOf({ apiVersion, kind, plural }: HookRun): Resource {
  return { apiVersion, kind, plural, namespaced: true };
}

export function isOurs(trial: Trial, index: number, object: KubernetesObject | undefined): boolean {
  return object?.metadata.annotations?.[MARK_ANNOTATION] === markOf(trial, index);
}

/** Whatever has the hook's name, whoever made it. */
export function getObject({ cluster, namespace }: Trial, hook: HookRun): Promise<KubernetesObject | undefined> {
  return cluster.get(resourceOf(hook), { namespace, name: hook.name });
}

export function createObject(
  trial: Trial,
  hook: HookRun,
  index: number,
  // A test's result must come from the cluster, and the API server drops a status only where it is a subresource.
  { metadata, status: _claimed, ...body }: HookManifest,
): Promise<KubernetesObject> {
  const { cluster, namespace } = trial;
  const annotations = { ...metadata.annotations, [MARK_ANNOTATION]: markOf(trial, index) };
  return cluster.create(resourceOf(hook), namespace, { ...body, metadata: { ...metadata, namespace, annotations } });
}

export function deleteObject({ cluster, namespace }: Trial, hook: HookRun, uid: string): Promise<void> {
  return cluster.delete(resourceOf(hook), { namespace, name: hook.name }, { uid });
}
