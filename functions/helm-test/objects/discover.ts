import type { Cluster, KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { labelSelector, listServed, skipAndLog, readChanged } from "../../../shared/cluster/discover.ts";
import { NAMESPACES, SECRETS } from "../../../shared/cluster/resources.ts";
import type { ClusterConfig } from "../../../shared/config/config.ts";
import { clusterConfig, namespacesOf, worksIn } from "../../../shared/config/lookup.ts";
import { dnsLabel, ENABLED_LABEL } from "../../../shared/config/names.ts";
import type { Changed, ClusterTick } from "../../../shared/engine/messages.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import type { Stored } from "../../../shared/engine/records.ts";
import { releaseName, type HelmTestSpec } from "../../../shared/kinds/helm-test/spec.ts";
import { TEST_RECORDS, type TestRecord } from "../records.ts";
import { OPTED_IN, optedInHelmReleases } from "../scope.ts";
import { fluxCandidate } from "./flux-candidate.ts";
import { plainCandidates, withoutFlux } from "./plain-candidates.ts";
import { startIfDue, type ReleaseCandidate } from "./turns.ts";

/** Finds the releases that are due a test: one on a change, and all of them on a tick. */
export async function* discover(hint: ClusterTick | Changed, context: Context): AsyncIterable<RunRequest<HelmTestSpec>> {
  const settings = clusterConfig(context.config, hint.cluster);
  if (!settings) return;
  const cluster = await context.cluster();

  if (hint.type === "changed") {
    const reading = await readChanged(context, cluster, optedInHelmReleases(settings), hint);
    if (reading?.early) yield { action: "recheck" };
    const candidates = isOptedIn(reading?.object)
      ? [await fluxCandidate(cluster, settings, reading.object, context.now())]
      : await changedRevision(cluster, settings, hint, context);
    for (const candidate of candidates.filter((each) => each !== undefined))
      yield* startIfDue(candidate, await context.records.get(TEST_RECORDS, { group: cluster.name, name: candidate.key }), context);
    return;
  }

  const testRecords = new Map<string, Stored<TestRecord>>();
  for await (const stored of context.records.list(TEST_RECORDS, cluster.name)) testRecords.set(stored.name, stored);
  for await (const candidate of allCandidates(cluster, settings, context))
    yield* startIfDue(candidate, testRecords.get(candidate.key), context);
}

function isOptedIn(object: KubernetesObject | undefined): object is KubernetesObject {
  return object?.metadata.labels?.[ENABLED_LABEL] === "true";
}

async function* allCandidates(cluster: Cluster, settings: ClusterConfig, context: Context): AsyncIterable<ReleaseCandidate> {
  const selection = { labelSelector: labelSelector(OPTED_IN), refused: new Set<string>() };
  for await (const object of listServed(context, cluster, optedInHelmReleases(settings), selection)) {
    const candidate = await fluxCandidate(cluster, settings, object, context.now()).catch(skipAndLog(context));
    if (candidate) yield candidate;
  }

  const plain: ReleaseCandidate[] = [];
  for await (const home of namespacesIn(cluster, settings)) {
    if (isOptedIn(home))
      plain.push(...((await plainCandidates(cluster, settings, { home }, context).catch(skipAndLog(context))) ?? []));
  }
  yield* await withoutFlux(cluster, settings, plain, context);
}

/** With a list of namespaces, our right is to those alone, and so we cannot list. */
async function* namespacesIn(cluster: Cluster, settings: ClusterConfig): AsyncIterable<KubernetesObject | undefined> {
  for (const name of namespacesOf(settings)) {
    if (name === "*") yield* cluster.list(NAMESPACES, { labelSelector: labelSelector(OPTED_IN) });
    else yield await cluster.get(NAMESPACES, { name });
  }
}

/** Goes by the Secret's name alone, and reads nothing of it unless its namespace has opted in. */
async function changedRevision(
  cluster: Cluster,
  settings: ClusterConfig,
  { object: { kind, namespace = "", name } }: Changed,
  context: Context,
): Promise<ReleaseCandidate[]> {
  const release = releaseName.safeParse(/^sh\.helm\.release\.v1\.(.+)\.v\d+$/.exec(name)?.[1]).data;
  const ours = dnsLabel.safeParse(namespace).success && worksIn(settings, namespace);
  if (kind !== SECRETS.kind || release === undefined || !ours) return [];
  const home = await cluster.get(NAMESPACES, { name: namespace });
  if (!isOptedIn(home)) return [];
  return withoutFlux(cluster, settings, await plainCandidates(cluster, settings, { home, release }, context), context);
}
