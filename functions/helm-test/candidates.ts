import { parseCron } from "../../shared/base/cron.ts";
import { digest } from "../../shared/base/digest.ts";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { truncate } from "../../shared/base/text.ts";
import { durationText, type Instant } from "../../shared/base/time.ts";
import { parse } from "../../shared/base/validation.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { worksIn } from "../../shared/config/lookup.ts";
import { dnsLabel } from "../../shared/config/names.ts";
import { listServed } from "../../shared/controller/discovery.ts";
import { recordEvent } from "../../shared/controller/kubernetes-events.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { latestRevisions, STORAGE, storageName, type Driver } from "../../shared/helm/storage.ts";
import { releaseName } from "../../shared/kinds/helm-test/kind.ts";
import type { Cluster, KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { referenceTo } from "../../shared/kubernetes/objects.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { HELM_RELEASES } from "../../shared/kubernetes/resources.ts";
import { mayReach, optedInHelmReleases } from "./definition.ts";
import type { ReleaseCandidate } from "./discover.ts";
import {
  fluxSnapshotOf,
  isReady,
  latestSnapshot,
  NOTICE,
  parseHelmRelease,
  plannedName,
  releaseLocationOf,
  RESULT,
  SETTINGS,
  storageNamespaceOf,
} from "./helm-release.ts";

/**
 * Returns the revision of an opted-in HelmRelease that is ready to be tested. If it cannot be, an Event and an
 * annotation say why.
 */
export async function fluxCandidate(
  cluster: Cluster,
  settings: ClusterConfig,
  object: KubernetesObject,
  now: Instant,
): Promise<ReleaseCandidate | undefined> {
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
  const { test, timeout, kubeConfig, suspend } = helmRelease.spec;
  if (test.enable) throw new InvalidInput("spec.test.enable is true, so Flux runs these tests itself");
  if (kubeConfig) throw new InvalidInput("spec.kubeConfig puts the release in another cluster");
  if (suspend && (SETTINGS.request in annotations || SETTINGS.schedule in annotations))
    throw new InvalidInput("spec.suspend is true, so a requested or scheduled test waits until the release is resumed");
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
    source: object,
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
  const about = referenceTo(object);
  if (notice !== undefined)
    await recordEvent(cluster, {
      about,
      type: "Warning",
      reason: "TestSkipped",
      message: notice,
      occasion: notice,
      at,
    });
  await patchWithRetry(cluster, HELM_RELEASES, about, () => ({
    metadata: { annotations: { [NOTICE]: notice ?? null } },
  }));
}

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
  for await (const object of listServed(context, cluster, optedInHelmReleases(settings, context.config), { refused })) {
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
  const { name: namespace, annotations = {} } = home.metadata;
  const testSettings = testSettingsOf(home);
  const timeout = durationText.optional().safeParse(annotations[SETTINGS.timeout]);
  for (const mistake of [testSettings.mistake, timeout.error && `${SETTINGS.timeout} is ignored: it is not a duration`])
    if (mistake) context.log.warn(mistake, { namespace });

  const drivers: Driver[] = settings.helmTest?.discoverConfigMaps ? ["configmap", "secret"] : ["secret"];
  const found = await Promise.all(drivers.map((driver) => latestRevisions(cluster, { driver, namespace, release })));
  // If both drivers have a release of this name, the Secret wins, as it does for a requested test.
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
        source: { apiVersion, kind, metadata: { namespace, name: storageName(revision), uid: revision.uid } },
        owner: { kind: "Release", namespace, name: revision.release },
        settings: testSettings,
      };
    });
}

/** What the annotations of a HelmRelease or a namespace ask for. */
export interface TestSettings {
  /** A digest, since the value may be long. */
  readonly request: string;
  readonly keepGoing?: boolean;
  /** Returns the schedule's first time after `since`. */
  readonly nextAfter?: (since: Instant) => Instant | undefined;
  /** What is wrong with the schedule. New revisions are tested all the same. */
  readonly mistake?: string;
}

function testSettingsOf({ metadata: { annotations = {} } }: KubernetesObject): TestSettings {
  const settings = {
    request: digest([annotations[SETTINGS.request] ?? ""], 16),
    keepGoing: annotations[SETTINGS.keepGoing] === "true" || undefined,
  };
  const schedule = annotations[SETTINGS.schedule];
  if (schedule === undefined) return settings;
  try {
    const cron = parseCron(schedule, annotations[SETTINGS.timeZone]);
    return { ...settings, nextAfter: (since) => cron.nextRun(new Date(since))?.getTime() };
  } catch (error) {
    return { ...settings, mistake: `${SETTINGS.schedule} is ignored: ${truncate(messageOf(error), 300)}` };
  }
}
