import { InvalidInput } from "../../shared/errors.ts";
import type { Policy } from "../../shared/scaling/settings.ts";
import type { Labels } from "../../shared/workload/ci.ts";
import { workloadOf, type Workload } from "../../shared/workload/identity.ts";
import type { SizingCache, SizingConstraints } from "./knowledge.ts";
import { buildOf, labelsForRehearsal, labelsFromBuild, type NewLabels } from "./rules/ci-labels.ts";
import { optOut, type SkippedPod } from "./rules/opt-out.ts";
import { planFor, type Plan } from "./rules/plan.ts";
import type { IncomingPod } from "./rules/pod.ts";
import type { Recommended } from "./rules/size.ts";

/** Where the webhook, or `podless admit`, learns about one pod. */
export interface PodLookups {
  constraints(): ReturnType<SizingCache["constraints"]>;
  recommended(workload: Workload | undefined): Promise<Recommended>;
  /** `undefined` if there is no such Build. */
  buildLabels(name: string): Promise<Labels | undefined>;
}

export interface PlannedPod extends SizingConstraints {
  readonly plan: Plan;
  readonly workload?: Workload;
}

/** What we would do with a pod. Whether that is carried out is the caller's to say. */
export async function planPod(pod: IncomingPod, policy: Policy, sources: PodLookups): Promise<PlannedPod | SkippedPod> {
  const optedOut = optOut(pod);
  if (optedOut) return optedOut;
  const constraints = await sources.constraints();
  if ("unknown" in constraints) return { leftAlone: constraints.unknown };

  let labels: NewLabels;
  try {
    labels = policy.ci ? await ciLabels(pod, sources) : {};
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return { leftAlone: error.message, mistake: true };
  }
  const workload = workloadOf({ ...pod, labels: { ...pod.labels, ...labels } }, policy);
  const recommended = await sources.recommended(workload);
  return { ...constraints, workload, plan: planFor(pod, { ...constraints, labels, recommended }, policy) };
}

async function ciLabels(pod: IncomingPod, sources: PodLookups): Promise<NewLabels> {
  const name = buildOf(pod);
  const build = name === undefined ? {} : await sources.buildLabels(name);
  if (!build) throw new InvalidInput("its Build was not found");
  return { ...labelsFromBuild(pod, build), ...(await labelsForRehearsal(pod)) };
}
