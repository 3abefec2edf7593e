import type { Cluster, KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { listServed } from "../../../shared/cluster/discover.ts";
import type { ClusterConfig } from "../../../shared/config/config.ts";
import type { Context } from "../../../shared/engine/reconciler.ts";
import { latestRevisions, STORAGE, storageName, type Driver } from "../../../shared/helm/storage.ts";
import { releaseName } from "../../../shared/kinds/helm-test/spec.ts";
import { durationText } from "../../../shared/units/duration.ts";
import { mayReach, optedInHelmReleases } from "../scope.ts";
import { SETTINGS } from "./annotations.ts";
import { latestSnapshot, releaseLocationOf, plannedName, storageNamespaceOf } from "./helm-release.ts";
import type { ReleaseCandidate } from "./turns.ts";
import { testSettingsOf } from "./wishes.ts";

/** Leaves out the releases that Flux manages, or may. Each of those opts in by its own HelmRelease, or not at all. */
export async function withoutFlux(
  cluster: Cluster,
  settings: ClusterConfig,
  candidates: ReleaseCandidate[],
  context: Context,
): Promise<ReleaseCandidate[]> {
  if (candidates.length === 0) return [];
  const claimed = new Set<string>();
  const refused = new Set<string>();
  for await (const object of listServed(context, cluster, optedInHelmReleases(settings), { refused })) {
    const outline = releaseLocationOf(object);
    if (!outline || outline.spec.kubeConfig) continue;
    const namespace = storageNamespaceOf(object, outline);
    // A spec that merely names another namespace's release must not turn that release's tests off. Flux's own record
    // does, since a collision with its tests could make it roll back.
    const planned = mayReach(settings, object.metadata.namespace ?? "", namespace) && plannedName(object, outline);
    for (const name of [planned, latestSnapshot(outline)?.name]) if (name) claimed.add(`${namespace}/${name}`);
  }
  const inDoubt = (namespace: string): boolean =>
    [...refused].some((from) => from === "*" || mayReach(settings, from, namespace));
  return candidates.filter(
    ({ namespace, spec }) => !claimed.has(`${namespace}/${spec.release}`) && !inDoubt(namespace),
  );
}

/** The deployed releases in an opted-in namespace, or the one that is named. */
export async function plainCandidates(
  cluster: Cluster,
  settings: ClusterConfig,
  { home, release }: { home: KubernetesObject; release?: string },
  context: Context,
): Promise<ReleaseCandidate[]> {
  const { name: namespace, annotations = {}, deletionTimestamp } = home.metadata;
  if (deletionTimestamp !== undefined) return [];
  const testSettings = testSettingsOf(home);
  const timeout = durationText.optional().safeParse(annotations[SETTINGS.timeout]);
  for (const mistake of [testSettings.mistake, timeout.error && `${SETTINGS.timeout} is ignored: it is not a duration`])
    if (mistake) context.log.warn(mistake, { namespace });

  const drivers: Driver[] = settings.helmTest?.discoverConfigMaps ? ["configmap", "secret"] : ["secret"];
  const found = await Promise.all(drivers.map((driver) => latestRevisions(cluster, { driver, namespace, release })));
  // Of a name that both drivers have, the Secret counts, as it does for a request.
  return [...new Map(found.flat().map((revision) => [revision.release, revision])).values()]
    .filter((revision) => revision.status === "deployed" && releaseName.safeParse(revision.release).success)
    .map((revision) => {
      const { apiVersion, kind } = STORAGE[revision.driver];
      return {
        cluster: cluster.name,
        namespace,
        key: `${namespace}/${revision.release}`,
        subject: revision.uid,
        spec: { release: revision.release, revision: revision.version, driver: revision.driver, timeout: timeout.data },
        source: { apiVersion, kind, namespace, name: storageName(revision), uid: revision.uid },
        owner: { kind: "Release", namespace, name: revision.release }, settings: testSettings,
      };
    });
}
