import { digest } from "../../shared/base/digest.ts";
import { clusterConfig, worksIn } from "../../shared/config/lookup.ts";
import { PREFIX } from "../../shared/config/names.ts";
import { CLAIM_ANNOTATION, claimantOf, rivalOf } from "../../shared/controller/claim.ts";
import { mirrorRun } from "../../shared/controller/mirror.ts";
import { enabledLabels, isOptedIn } from "../../shared/controller/ownership.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { isVerdict, keyOf, type RunId } from "../../shared/kinds/run.ts";
import { stageHealthKind, type StageHealthRun } from "../../shared/kinds/stage-health/kind.ts";
import { stateOf, type HealthAssessment } from "../../shared/kinds/stage-health/status.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { STAGES } from "../../shared/kubernetes/resources.ts";

const HEALTH = `${PREFIX}health`;
const RUN = `${HEALTH}-run`;
const SINCE = `${HEALTH}-since`;

/** Puts the verdict in annotations, which Kargo ignores. Once the Stage is not followed, they would only mislead. */
export async function mirror(run: StageHealthRun, context: Context): Promise<void> {
  const { cluster, namespace } = keyOf(run.id);
  const settings = clusterConfig(context.config, cluster);
  if (!run.source || !settings || !worksIn(settings, namespace)) return;
  const claimant = await claimantOf(context);
  await mirrorRun(context, stageHealthKind, run, STAGES, ({ id, status }, stage) => {
    if (rivalOf(stage, claimant) !== undefined) return undefined;
    const annotations = { ...annotationsFor(id, status), [SINCE]: status.since };
    if (!isVerdict(status.phase)) return status.since === undefined ? undefined : { metadata: { annotations } };
    if (stage.metadata.annotations?.[RUN] !== id) return undefined;
    // A Stage that has opted out is free for whoever is asked to follow it next.
    const keys = [
      ...Object.keys(annotations),
      ...(isOptedIn(stage, enabledLabels(context.config)) ? [] : [CLAIM_ANNOTATION]),
    ];
    return { metadata: { annotations: Object.fromEntries(keys.map((key) => [key, null])) } };
  });
}

/** Whether the Stage's annotations already show this assessment, in which case the resync need not read its run. */
export function hasAnnotationsFor({ metadata }: KubernetesObject, id: RunId, assessment: HealthAssessment): boolean {
  return Object.entries(annotationsFor(id, assessment)).every(([key, value]) => metadata.annotations?.[key] === value);
}

function annotationsFor(id: RunId, assessment: Partial<HealthAssessment>): Record<string, string> {
  const { health, message = "", freight, applications } = assessment;
  return {
    [HEALTH]: stateOf(assessment),
    [`${HEALTH}-message`]: message,
    [`${HEALTH}-digest`]: digest([JSON.stringify([health, freight, applications])], 16),
    [RUN]: id,
  };
}
