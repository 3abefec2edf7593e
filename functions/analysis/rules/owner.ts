// What a Rollout's or an Experiment's state means for one of its runs. Argo's controller sees a labelled run only while
// its owner's status names it, so it neither ends the others nor tells a terminated run from a fresh one.

import * as z from "zod";
import { isVerdict, type Stop } from "../../../shared/kinds/run.ts";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";

export const REVISION_ANNOTATION = "rollout.argoproj.io/revision";

/** How a run ends before its metrics have: with Argo's pass for a terminated run, or by a stop. */
export type EarlyEnd = "pass" | Stop;

const named = z.object({ name: z.string() }).nullish();
const rolloutStatus = z
  .object({
    abort: z.boolean().nullish(),
    promoteFull: z.boolean().nullish(),
    stableRS: z.string().nullish(),
    currentStepIndex: z.int().nullish(),
    canary: z.object({ currentStepAnalysisRunStatus: named, currentBackgroundAnalysisRunStatus: named }).nullish(),
    blueGreen: z
      .object({
        activeSelector: z.string().nullish(),
        prePromotionAnalysisRunStatus: named,
        postPromotionAnalysisRunStatus: named,
      })
      .nullish(),
  })
  .catch({});

/** The few fields of a Rollout that decide what becomes of its runs. */
export interface RolloutState extends z.output<typeof rolloutStatus> {
  readonly name: string;
  readonly revision: number;
}

export function rolloutState({ metadata, status }: KubernetesObject): RolloutState {
  const revision = Number(metadata.annotations?.[REVISION_ANNOTATION]);
  return { ...rolloutStatus.parse(status), name: metadata.name, revision };
}

/** What Argo writes on a run about its place in the Rollout. A number that is not there is NaN. */
export interface RunPlace {
  readonly name: string;
  readonly revision: number;
  readonly podHash?: string;
  readonly type?: string;
  readonly step: number;
  readonly terminate: boolean;
}

export function placeOf({ metadata: { name, labels = {}, annotations }, spec }: KubernetesObject): RunPlace {
  return {
    name,
    revision: Number(annotations?.[REVISION_ANNOTATION]),
    podHash: labels["rollouts-pod-template-hash"],
    type: labels["rollout-type"],
    step: Number(labels["step-index"]),
    terminate: z.object({ terminate: z.literal(true) }).safeParse(spec).success,
  };
}

export function isNamedBy({ canary, blueGreen }: RolloutState, run: Pick<RunPlace, "name">): boolean {
  return [
    canary?.currentStepAnalysisRunStatus,
    canary?.currentBackgroundAnalysisRunStatus,
    blueGreen?.prePromotionAnalysisRunStatus,
    blueGreen?.postPromotionAnalysisRunStatus,
  ].some((status) => status?.name === run.name);
}

/**
 * A Rollout that is retried takes up its unfinished run again, even a terminated one, and would be promoted by that
 * run's pass. So a run passes early only once the Rollout has gone past what the run was to decide.
 */
export function endByRollout(run: RunPlace, rollout: RolloutState): EarlyEnd | undefined {
  if (!run.terminate && isNamedBy(rollout, run)) return undefined;
  const title = `Rollout "${rollout.name}"`;
  if (run.podHash !== undefined && rollout.stableRS === run.podHash) return "pass";
  if (rollout.revision > run.revision) return superseded(`revision ${rollout.revision} of ${title}`);
  // A new run exists for a moment before its Rollout's status names it.
  if (!run.terminate) return undefined;
  if (rollout.abort) return { cause: "superseded", message: `stopped because ${title} was aborted` };
  const isActive = run.type === "PrePromotion" && rollout.blueGreen?.activeSelector === run.podHash;
  if (rollout.promoteFull || isActive || (rollout.currentStepIndex ?? NaN) > run.step) return "pass";
  const message = `terminated before it had a verdict, and ${title} has not been promoted`;
  return { cause: isNamedBy(rollout, run) ? "user" : "superseded", message };
}

const experimentStatus = z.object({ phase: z.string().optional() }).catch({});

/** Argo terminates an Experiment's runs when its duration is over. That passes only a run that has measured. */
export function endByExperiment(run: RunPlace, experiment: KubernetesObject, measured: boolean): EarlyEnd | undefined {
  const { phase } = experimentStatus.parse(experiment.status);
  if (!run.terminate && !isVerdict(phase)) return undefined;
  const title = `Experiment "${experiment.metadata.name}"`;
  if (isVerdict(phase) && phase !== "Successful")
    return { cause: "superseded", message: `stopped because ${title} ended as ${phase}` };
  return measured ? "pass" : { cause: "orphaned", message: `${title} ended before every metric was measured` };
}

function superseded(by: string): Stop {
  return { cause: "superseded", message: `superseded by ${by}` };
}
