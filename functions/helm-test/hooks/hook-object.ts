import type { KubernetesObject, Resource } from "../../../shared/cluster/cluster.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import type { HookRun } from "../../../shared/kinds/helm-test/status.ts";
import type { HookManifest } from "../rules/manifest.ts";
import type { TestContext } from "../trial.ts";

/** On each object that a run makes. A step that is tried again adopts only an object with its own mark. */
const MARK_ANNOTATION = `${PREFIX}helm-test`;

/** With the time, since an id can be used again once its run has expired. */
function ownerAnnotationOf({ run }: TestContext, index: number): string {
  return `${run.id} ${run.createdAt} ${index}`;
}

function resourceOf({ apiVersion, kind, plural }: HookRun): Resource {
  return { apiVersion, kind, plural, namespaced: true };
}

export function isCreatedByRun(test: TestContext, index: number, object: KubernetesObject | undefined): boolean {
  return object?.metadata.annotations?.[MARK_ANNOTATION] === ownerAnnotationOf(test, index);
}

/** Whatever has the hook's name, whoever made it. */
export function getObject({ cluster, namespace }: TestContext, hook: HookRun): Promise<KubernetesObject | undefined> {
  return cluster.get(resourceOf(hook), { namespace, name: hook.name });
}

export function createObject(
  test: TestContext,
  hook: HookRun,
  index: number,
  // A test's result must come from the cluster, and the API server drops a status only where it is a subresource.
  { metadata, status: _claimed, ...body }: HookManifest,
): Promise<KubernetesObject> {
  const { cluster, namespace } = test;
  const annotations = { ...metadata.annotations, [MARK_ANNOTATION]: ownerAnnotationOf(test, index) };
  return cluster.create(resourceOf(hook), namespace, { ...body, metadata: { ...metadata, namespace, annotations } });
}

export function deleteObject({ cluster, namespace }: TestContext, hook: HookRun, uid: string): Promise<void> {
  return cluster.delete(resourceOf(hook), { namespace, name: hook.name }, { uid });
}
