import { OWN_NAMESPACE } from "../../../shared/config/names.ts";
import type { Cluster, KubernetesObject, Resource } from "../../../shared/kubernetes/cluster.ts";
import { NAMESPACES, PRIORITY_CLASSES } from "../../../shared/kubernetes/resources.ts";
import type { ClusterManifest } from "./manifest.ts";
import { TYPES } from "./manifests.ts";

/**
 * Creates or replaces each object, in order. Server-side apply would keep a webhook that kubectl had once applied and
 * that is no longer wanted, since each entry of that list has an owner of its own.
 */
export async function applyAll(cluster: Cluster, manifests: readonly ClusterManifest[]): Promise<void> {
  const needsOwn = manifests.some(({ metadata }) => metadata.namespace === OWN_NAMESPACE);
  if (needsOwn && !(await cluster.get(NAMESPACES, { name: OWN_NAMESPACE })))
    await cluster.create(NAMESPACES, undefined, { metadata: { name: OWN_NAMESPACE } });

  for (const manifest of manifests) {
    const type = typeOf(manifest);
    const stored = await cluster.get(type, manifest.metadata);
    // A PriorityClass's value cannot be changed.
    if (stored && type === PRIORITY_CLASSES) await deleteAll(cluster, [stored]);
    if (!stored || type === PRIORITY_CLASSES) {
      await cluster.create(type, manifest.metadata.namespace, manifest);
    } else {
      const metadata = { ...stored.metadata, labels: { ...stored.metadata.labels, ...manifest.metadata.labels } };
      await cluster.update(type, { ...stored, ...manifest, metadata });
    }
  }
}

export async function deleteAll(cluster: Cluster, objects: readonly KubernetesObject[]): Promise<void> {
  for (const object of objects) await cluster.delete(typeOf(object), object.metadata, { uid: object.metadata.uid });
}

function typeOf({ kind }: ClusterManifest): Resource {
  const type = [...TYPES.rbac, ...TYPES.webhooks].find((known) => known.kind === kind);
  if (!type) throw new Error(`podless does not install a ${kind}`);
  return type;
}
