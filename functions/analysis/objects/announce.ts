import { patchWithRetry } from "../../../shared/cluster/amend.ts";
import { isClusterError, type Cluster, type KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { recordEvent, type KubernetesEvent } from "../../../shared/cluster/record-event.ts";
import { ANALYSIS_RUNS, EXPERIMENTS, ROLLOUTS } from "../../../shared/cluster/resources.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import { digest } from "../../../shared/digest.ts";
import type { Context } from "../../../shared/engine/reconciler.ts";
import { isVerdict, type Phase } from "../../../shared/kinds/run.ts";
import { metricCompleted } from "../rules/transitions.ts";
import { readStatus } from "./object-status.ts";
import { argoOwnerOf, identityOf, isOurs } from "./ours.ts";

/** On an AnalysisRun: the news of it that has been passed on. Written last, so that a crash loses none. */
const ANNOUNCED_ANNOTATION = `${PREFIX}announced`;
/** On a Rollout or an Experiment. Its value means nothing: any change makes Argo look at the run again. */
const WAKE_ANNOTATION = `${PREFIX}analysis`;

export function isOwnerNotified(object: KubernetesObject): boolean {
  return object.metadata.annotations?.[ANNOUNCED_ANNOTATION] === statusDigest(object);
}

/** Wakes the object's owner and records its Events. All of it is safe to repeat. */
export async function notifyOwner(object: KubernetesObject, context: Context): Promise<void> {
  const cluster = await context.cluster();
  await wakeOwner(cluster, object);
  const about = identityOf(object);
  await Promise.all(eventsOf(object).map((event) => recordEvent(cluster, { ...event, about, at: context.now() })));
  const news = statusDigest(object);
  await patchWithRetry(cluster, ANALYSIS_RUNS, about, (latest) =>
    isOurs(latest, context.config) && statusDigest(latest) === news
      ? { metadata: { annotations: { [ANNOUNCED_ANNOTATION]: news } } }
      : undefined,
  );
}

/** For a run that has ended it covers all of the status, so a resync can tell that it is intact without the table. */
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
  try {
    await patchWithRetry(cluster, resource, { namespace, name: owner.name, uid: owner.uid }, () => ({
      metadata: { annotations },
    }));
  } catch (error) {
    if (!isClusterError(error, "NotServed")) throw error;
  }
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
