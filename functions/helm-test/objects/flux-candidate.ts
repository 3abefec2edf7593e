import { patchWithRetry } from "../../../shared/cluster/amend.ts";
import type { Cluster, KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { recordEvent } from "../../../shared/cluster/record-event.ts";
import type { ClusterConfig } from "../../../shared/config/config.ts";
import { worksIn } from "../../../shared/config/lookup.ts";
import { dnsLabel } from "../../../shared/config/names.ts";
import { digest } from "../../../shared/digest.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import { releaseName } from "../../../shared/kinds/helm-test/spec.ts";
import type { ObjectReference } from "../../../shared/kinds/run.ts";
import { parse } from "../../../shared/parse.ts";
import { truncate } from "../../../shared/text.ts";
import type { Instant } from "../../../shared/units/time.ts";
import { HELM_RELEASES, mayReach } from "../scope.ts";
import { NOTICE, RESULT } from "./annotations.ts";
import { fluxSnapshotOf, isReady, latestSnapshot, parseHelmRelease, storageNamespaceOf } from "./helm-release.ts";
import type { ReleaseCandidate } from "./turns.ts";
import { testSettingsOf } from "./wishes.ts";

/** The revision of an opted-in HelmRelease that is ready for its test. If there cannot be one, the object is told why. */
export async function fluxCandidate(
  cluster: Cluster,
  settings: ClusterConfig,
  object: KubernetesObject,
  now: Instant,
): Promise<ReleaseCandidate | undefined> {
  if (object.metadata.deletionTimestamp !== undefined) return undefined;
  try {
    const candidate = candidateOf(cluster.name, settings, object);
    if (candidate) await recordNotice(cluster, object, candidate.settings.mistake, now);
    return candidate;
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    await recordNotice(cluster, object, truncate(`not tested: ${error.message}`, 1000), now);
    return undefined;
  }
}

function candidateOf(cluster: string, settings: ClusterConfig, object: KubernetesObject): ReleaseCandidate | undefined {
  const { namespace: home = "", name, uid, annotations = {} } = object.metadata;
  const helmRelease = parseHelmRelease(object);
  const { test, timeout, kubeConfig } = helmRelease.spec;
  if (test.enable) throw new InvalidInput("spec.test.enable is true, so Flux runs these tests itself");
  if (kubeConfig) throw new InvalidInput("spec.kubeConfig puts the release in another cluster");
  if (!isReady(object, helmRelease)) return undefined;
  const latest = latestSnapshot(helmRelease);
  if (!latest) throw new InvalidInput("no latest release: required for test");
  if (latest.status !== "deployed") return undefined;

  const release = parse(releaseName, latest.name, ["status", "history", "name"]);
  const namespace = parse(dnsLabel, latest.namespace, ["status", "history", "namespace"]);
  const storageNamespace = storageNamespaceOf(object, helmRelease);
  const stranger = [home, storageNamespace].find((from) => !mayReach(settings, from, namespace));
  if (stranger !== undefined) {
    throw new InvalidInput(
      `its hooks would run in namespace "${namespace}", and helmTest.crossNamespaceFrom does not list "${stranger}"`,
    );
  }
  if (!worksIn(settings, namespace)) throw new InvalidInput(`podless does not work in namespace "${namespace}"`);

  return {
    cluster,
    namespace,
    key: `${home}/HelmRelease/${name}`,
    subject: digest([uid, latest.version, latest.digest]),
    spec: {
      release,
      revision: latest.version,
      driver: "secret",
      storageNamespace,
      filters: test.filters,
      timeout: test.timeout ?? timeout,
      flux: fluxSnapshotOf(object, helmRelease, latest),
    },
    source: identityOf(object),
    owner: { kind: HELM_RELEASES.kind, namespace: home, name },
    settings: testSettingsOf(object),
    shown: { run: annotations[RESULT.run], result: annotations[RESULT.result] },
  };
}

/** The annotation is written last, and keeps the Event from being recorded every minute. */
async function recordNotice(
  cluster: Cluster,
  object: KubernetesObject,
  notice: string | undefined,
  at: Instant,
): Promise<void> {
  if (object.metadata.annotations?.[NOTICE] === notice) return;
  const about = identityOf(object);
  if (notice !== undefined)
    await recordEvent(cluster, {
      about,
      type: "Warning",
      reason: "TestSkipped",
      message: notice,
      occasion: notice,
      at,
    });
  await patchWithRetry(cluster, HELM_RELEASES, about, () => ({ metadata: { annotations: { [NOTICE]: notice ?? null } } }));
}

function identityOf({ apiVersion, kind, metadata: { namespace, name, uid } }: KubernetesObject): ObjectReference {
  return { apiVersion, kind, namespace, name, uid };
}
