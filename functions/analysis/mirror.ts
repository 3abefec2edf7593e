import { digest } from "../../shared/base/digest.ts";
import { PREFIX } from "../../shared/config/names.ts";
import { recordEvent, type KubernetesEvent } from "../../shared/controller/kubernetes-events.ts";
import { mirrorRun } from "../../shared/controller/mirror.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { analysisRunKind, type AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import { isVerdict, type Phase } from "../../shared/kinds/run.ts";
import type { Cluster, KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { referenceTo } from "../../shared/kubernetes/objects.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { ANALYSIS_RUNS, EXPERIMENTS, ROLLOUTS } from "../../shared/kubernetes/resources.ts";
import { argoOwnerOf, isOurs, readStatus, statusPatch } from "./object.ts";
import { metricCompleted } from "./rules/assess.ts";

/** Puts the run's status on its object, and passes on whatever is news. */
export async function mirror(run: AnalysisRun, context: Context): Promise<void> {
  const mirrored = await mirrorRun(context, analysisRunKind, run, ANALYSIS_RUNS, (latest, object) =>
    isOurs(object, context.config) ? statusPatch(latest.status, object) : undefined,
  );
  if (mirrored.outcome === "gone" || !isOurs(mirrored.object, context.config)) return;
  if (!isOwnerNotified(mirrored.object)) await notifyOwner(mirrored.object, context);
}

/** On an AnalysisRun: a digest of the status that its owner was last notified of. It is written last. */
const ANNOUNCED_ANNOTATION = `${PREFIX}announced`;
/** On a Rollout or an Experiment. Its value means nothing: any change makes Argo look at the run again. */
const WAKE_ANNOTATION = `${PREFIX}analysis`;

export function isOwnerNotified(object: KubernetesObject): boolean {
  return object.metadata.annotations?.[ANNOUNCED_ANNOTATION] === statusDigest(object);
}

/** Wakes the object's owner and records its Events. All of it is safe to repeat. */
async function notifyOwner(object: KubernetesObject, context: Context): Promise<void> {
  const cluster = await context.cluster();
  await wakeOwner(cluster, object);
  const about = referenceTo(object);
  await Promise.all(eventsOf(object).map((event) => recordEvent(cluster, { ...event, about, at: context.now() })));
  const news = statusDigest(object);
  await patchWithRetry(cluster, ANALYSIS_RUNS, about, (latest) =>
    isOurs(latest, context.config) && statusDigest(latest) === news
      ? { metadata: { annotations: { [ANNOUNCED_ANNOTATION]: news } } }
      : undefined,
  );
}

/** An ended run's digest covers its whole status, so a resync can check it without reading the table. */
function statusDigest(object: KubernetesObject): string {
  const { phase, metricResults } = readStatus(object);
  const facts = isVerdict(phase) ? object.status : metricResults.filter((result) => isVerdict(result.phase));
  return `${phase}.${digest([JSON.stringify(facts)], 12)}`;
}

/** Argo's controller does not watch our runs, and on its own would look again only after fifteen minutes. */
async function wakeOwner(cluster: Cluster, object: KubernetesObject): Promise<void> {
  const owner = argoOwnerOf(object);
  if (!owner) return;
  const { namespace, name, uid } = object.metadata;
  const annotations = { [WAKE_ANNOTATION]: `${name}.${digest([uid, readStatus(object).phase], 8)}` };
  const resource = owner.kind === ROLLOUTS.kind ? ROLLOUTS : EXPERIMENTS;
  await patchWithRetry(cluster, resource, { namespace, name: owner.name, uid: owner.uid }, () => ({
    metadata: { annotations },
  }));
}

function eventsOf(object: KubernetesObject): Omit<KubernetesEvent, "about" | "at">[] {
  const { phase, metricResults } = readStatus(object);
  const typeOf = (ended: Phase): KubernetesEvent["type"] =>
    ended === "Failed" || ended === "Error" ? "Warning" : "Normal";
  const events = metricResults
    .filter((result) => isVerdict(result.phase))
    .map((result) => {
      const { type: reason, message } = metricCompleted(result);
      return { type: typeOf(result.phase), reason, message, occasion: result.name };
    });
  if (!isVerdict(phase)) return events;
  return [
    ...events,
    { type: typeOf(phase), reason: `AnalysisRun${phase}`, message: `Analysis Completed. Result: ${phase}` },
  ];
}
