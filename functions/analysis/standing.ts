import { claimantOf, stopIfClaimedByRival } from "../../shared/controller/claim.ts";
import { orphaned, stopIfOrphaned } from "../../shared/controller/ownership.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import { instanceLabels } from "../../shared/kinds/analysis-run/spec.ts";
import type { AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, type Stop } from "../../shared/kinds/run.ts";
import type { KubernetesObject, ObjectReference } from "../../shared/kubernetes/cluster.ts";
import { ifServed, isClusterError, isOutage } from "../../shared/kubernetes/errors.ts";
import { ANALYSIS_RUNS, EXPERIMENTS, ROLLOUTS } from "../../shared/kubernetes/resources.ts";
import { argoOwnerOf, ownerResource, readStatus } from "./object.ts";
import { endByExperiment, endByRollout, isNamedBy, placeOf, rolloutState, type EarlyEnd } from "./rules/owner.ts";

/** What the cluster says of a run, before a step acts on it. */
export interface Standing {
  readonly end?: EarlyEnd;
  /** True if someone else may have taken over the object, and with it the Jobs. */
  readonly handsOff?: boolean;
}

/** A Job or a Kayenta judgement must not be started for an object that is gone, so those runs always read it first. */
export function takesReceipts({ spec, owner, stop }: AnalysisRun): boolean {
  if (stop || spec.terminate || owner?.kind === EXPERIMENTS.kind) return false;
  return spec.metrics.every(({ provider }) => !provider.job && !provider.kayenta);
}

/**
 * Whether a step may measure before it has read its object. The last mirror found the object in good standing, and the
 * next one will find out if it has changed. A Rollout drops a run without touching it, so that is still read.
 */
export async function mayMeasureFirst(run: AnalysisRun, context: Context): Promise<boolean> {
  const { source, owner } = run;
  if (context.receipt === undefined || !source || !takesReceipts(run)) return false;
  if (owner?.kind !== ROLLOUTS.kind) return true;
  try {
    const rollout = await (await context.cluster()).get(ROLLOUTS, owner);
    return rollout !== undefined && isNamedBy(rolloutState(rollout), source);
  } catch (error) {
    if (!isClusterError(error)) throw error;
    return isOutage(error);
  }
}

/** Reads the run's object and its owner. No change has to be announced for a step to act on the truth. */
export async function fetchStanding(run: AnalysisRun, context: Context): Promise<Standing> {
  const { source, spec, stop } = run;
  if (!source) return { end: spec.terminate ? "pass" : undefined };
  try {
    const object = await ifServed((await context.cluster()).get(ANALYSIS_RUNS, source));
    const lost = await stopIfLost(source, object, context);
    if (lost || !object) return { end: lost, handsOff: object?.metadata.uid === source.uid };
    return { end: stop ? undefined : earlyEnd(object, await fetchOwner(object, context), run.status) };
  } catch (error) {
    // Measuring goes on while the API server is away, but a pass without measuring has to wait for it.
    if (!isClusterError(error) || (spec.terminate && !stop)) throw error;
    return { handsOff: true };
  }
}

/** The stop for a run whose object is no longer its own. `object` is whatever now has the name. */
export async function stopIfLost(
  source: ObjectReference,
  object: KubernetesObject | undefined,
  context: Context,
): Promise<Stop | undefined> {
  const gone = stopIfOrphaned(source, object, "object", instanceLabels(context.config));
  if (gone || !object) return gone;
  const judged = isVerdict(readStatus(object).phase) ? orphaned("its object already has a verdict") : undefined;
  return stopIfClaimedByRival(object, await claimantOf(context), "object") ?? judged;
}

/** The Rollout or Experiment that made the object, if one did and it still exists. */
export async function fetchOwner(object: KubernetesObject, context: Context): Promise<KubernetesObject | undefined> {
  const reference = argoOwnerOf(object);
  if (!reference) return undefined;
  const name = { namespace: object.metadata.namespace, name: reference.name };
  const owner = await ifServed((await context.cluster()).get(ownerResource(reference), name));
  return owner?.metadata.uid === reference.uid ? owner : undefined;
}

export function earlyEnd(
  object: KubernetesObject,
  owner: KubernetesObject | undefined,
  { metricResults = [], runSummary }: AnalysisStatus,
): EarlyEnd | undefined {
  const place = placeOf(object);
  const reference = argoOwnerOf(object);
  if (!reference) return place.terminate ? "pass" : undefined;
  if (!owner) return orphaned(`its ${reference.kind} was deleted`);
  if (reference.kind === ROLLOUTS.kind) return endByRollout(place, rolloutState(owner));
  // A measurement that was cancelled is counted too, but as Inconclusive.
  const measured = metricResults.filter(({ dryRun, successful, failed }) => !dryRun && (successful ?? failed));
  return endByExperiment(place, owner, measured.length > 0 && measured.length === runSummary?.count);
}
