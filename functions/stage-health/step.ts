import { messageOf } from "../../shared/base/errors.ts";
import { argoCDOf, requireCluster } from "../../shared/config/lookup.ts";
import { claimantOf, stopIfClaimedByRival } from "../../shared/controller/claim.ts";
import { enabledLabels, stopIfOrphaned, stopIfOutOfScope } from "../../shared/controller/ownership.ts";
import type { Context, Environment, Step } from "../../shared/engine/reconciler.ts";
import type { ExpectedApplication } from "../../shared/kargo/stage.ts";
import { isVerdict, keyOf, stoppedStatus, type Stop } from "../../shared/kinds/run.ts";
import type { StageHealthRun } from "../../shared/kinds/stage-health/kind.ts";
import type { StageHealthStatus } from "../../shared/kinds/stage-health/status.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { ifServed } from "../../shared/kubernetes/errors.ts";
import { APPLICATIONS, STAGES } from "../../shared/kubernetes/resources.ts";
import { accessError, causeOf, readTarget, readVisibleApplication, unreadable, type AccessScope } from "./access.ts";
import { updateSubscriptions } from "./records.ts";
import { REFRESH_ANNOTATION } from "../../shared/workloads/application.ts";
import { isStale } from "./rules/application.ts";
import { assessHealth, NOT_FOUND, type ApplicationRead } from "./rules/assess.ts";
import { nextStep } from "./rules/progress.ts";
import { applicationTarget, expectedApplications, unreadableTarget, type HealthTarget } from "./rules/target.ts";

/** Reads the Stage and its Applications afresh, and judges them. No verdict is ever taken from another run. */
export async function step(
  run: StageHealthRun,
  context: Context,
  environment: Environment,
): Promise<Step<StageHealthStatus>> {
  const { cluster, namespace } = keyOf(run.id);
  const outOfScope = stopIfOutOfScope(context.config, cluster, run.source);
  if (outOfScope) return stopped(run, outOfScope);
  const settings = requireCluster(context.config, cluster);
  // A grant for Verifications covers the whole cluster, and a local command has only its user's own credentials.
  const trusted = run.parent !== undefined || (!environment.deployed && !run.source);
  const scope = { argoCD: argoCDOf(settings), confinedTo: trusted ? undefined : namespace };
  const home = scope.argoCD.cluster ?? cluster;
  const known = run.status.applications ?? [];

  const target = run.stop ?? (await fetchTarget(run, scope, context));
  if ("cause" in target) {
    await updateSubscriptions(run, home, { from: known, to: [] }, context);
    return stopped(run, target);
  }

  const expectedApps = expectedApplications(target);
  const subscriptions = run.spec.follow || run.spec.wait !== undefined ? expectedApps : [];
  // The run subscribes before it reads, so that no change can fall between the read and the subscription.
  await updateSubscriptions(run, home, { from: known, to: subscriptions }, context);
  const reads = await Promise.all(expectedApps.map((expected) => fetchApplication(expected, scope, context)));
  const assessment = assessHealth(target, (expected) => reads[expectedApps.indexOf(expected)] ?? NOT_FOUND);
  const next = nextStep(run, target, assessment, context.now());
  if (isVerdict(next.status.phase)) await updateSubscriptions(run, home, { from: subscriptions, to: [] }, context);
  return next;
}

async function fetchTarget(run: StageHealthRun, scope: AccessScope, context: Context): Promise<HealthTarget | Stop> {
  const { spec, source } = run;
  if (spec.stage === undefined) return applicationTarget(spec, scope.argoCD.namespace);
  let stage: KubernetesObject | undefined;
  try {
    const read = (await context.cluster()).get(STAGES, { namespace: keyOf(run.id).namespace, name: spec.stage });
    // A user who names a Stage is told that its CRD is missing. A follower treats the Stage as deleted.
    stage = await (source ? ifServed(read) : read);
  } catch (error) {
    return unreadableTarget(spec, causeOf(error));
  }
  if (!source) return readTarget(stage, spec, scope);
  return (
    stopIfOrphaned(source, stage, "Stage", enabledLabels(context.config)) ??
    (stage && stopIfClaimedByRival(stage, await claimantOf(context), "Stage")) ??
    readTarget(stage, spec, scope)
  );
}

async function fetchApplication(
  expected: ExpectedApplication,
  scope: AccessScope,
  context: Context,
): Promise<ApplicationRead> {
  const refusal = accessError(expected, scope);
  if (refusal !== undefined) return refusal;
  try {
    const cluster = await context.cluster(scope.argoCD.cluster);
    const name = { namespace: expected.namespace, name: expected.name };
    const seen = readVisibleApplication(await cluster.get(APPLICATIONS, name), scope);
    if (
      scope.argoCD.refresh &&
      typeof seen !== "string" &&
      isStale(seen) &&
      !seen.metadata.annotations[REFRESH_ANNOTATION]
    ) {
      await cluster
        .patch(APPLICATIONS, name, { metadata: { annotations: { [REFRESH_ANNOTATION]: "hard" } } })
        .catch((error: unknown) => context.log.warn("cannot ask for a refresh", { error: messageOf(error) }));
    }
    return seen;
  } catch (error) {
    return unreadable(error);
  }
}

function stopped({ status }: StageHealthRun, stop: Stop): Step<StageHealthStatus> {
  const { phase, message } = stoppedStatus(stop);
  return {
    status: { ...status, phase, message: status.message ? `${message}; last seen ${status.message}` : message },
  };
}
