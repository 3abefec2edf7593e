import { isClusterError, type KubernetesObject } from "../../shared/cluster/cluster.ts";
import { clusterConfig, worksIn } from "../../shared/config/lookup.ts";
import type { Environment } from "../../shared/engine/host.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import { messageOf } from "../../shared/errors.ts";
import { argoCDOf } from "../../shared/kargo/argo-cd.ts";
import { APPLICATIONS, STAGES } from "../../shared/kargo/resources.ts";
import type { ExpectedApplication } from "../../shared/kargo/stage.ts";
import { keyOf } from "../../shared/kinds/run-id.ts";
import { isVerdict, stoppedStatus, type Stop } from "../../shared/kinds/run.ts";
import type { StageHealthRun } from "../../shared/kinds/stage-health/kind.ts";
import type { StageHealthStatus } from "../../shared/kinds/stage-health/status.ts";
import { isFollowed } from "./followed.ts";
import { updateSubscriptions } from "./interest.ts";
import { isStale } from "./rules/application.ts";
import { assessHealth, NOT_FOUND, type ApplicationRead } from "./rules/judge.ts";
import { nextStep } from "./rules/progress.ts";
import { applicationTarget, expectedApplications, unreadableTarget, type HealthTarget } from "./rules/subject.ts";
import { causeOf, accessError, readVisibleApplication, readTarget, unreadable, type AccessScope } from "./sight.ts";

const REFRESH = "argocd.argoproj.io/refresh";

/** Reads the Stage and its Applications afresh, and judges them. No verdict is ever taken from another run. */
export async function step(run: StageHealthRun, context: Context, environment: Environment): Promise<Step<StageHealthStatus>> {
  const { cluster, namespace } = keyOf(run.id);
  const settings = clusterConfig(context.config, cluster);
  if (!settings || (run.source && !worksIn(settings, namespace)))
    return stopped(run, orphaned("its namespace is no longer in the configuration"));
  // A Verification is a right to the whole cluster, and a command on a laptop has only its user's own credentials.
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
  // Before reading them, so that no change falls between the reading and the interest.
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
    stage = await (await context.cluster()).get(STAGES, { namespace: keyOf(run.id).namespace, name: spec.stage });
  } catch (error) {
    // Removing a CRD removes its objects.
    if (!source || !isClusterError(error, "NotServed")) return unreadableTarget(spec, causeOf(error));
  }
  if (source && (stage?.metadata.uid !== source.uid || stage.metadata.deletionTimestamp))
    return orphaned("its Stage was deleted");
  if (source && stage && !isFollowed(stage)) return orphaned("its Stage no longer has our label");
  return readTarget(stage, spec, scope);
}

async function fetchApplication(expected: ExpectedApplication, scope: AccessScope, context: Context): Promise<ApplicationRead> {
  const refusal = accessError(expected, scope);
  if (refusal !== undefined) return refusal;
  try {
    const cluster = await context.cluster(scope.argoCD.cluster);
    const name = { namespace: expected.namespace, name: expected.name };
    const seen = readVisibleApplication(await cluster.get(APPLICATIONS, name), scope);
    if (scope.argoCD.refresh && typeof seen !== "string" && isStale(seen) && !seen.metadata.annotations[REFRESH]) {
      await cluster
        .patch(APPLICATIONS, name, { metadata: { annotations: { [REFRESH]: "hard" } } })
        .catch((error: unknown) => context.log.warn("cannot ask for a refresh", { error: messageOf(error) }));
    }
    return seen;
  } catch (error) {
    return unreadable(error);
  }
}

function orphaned(reason: string): Stop {
  return { cause: "orphaned", message: `stopped because ${reason}` };
}

function stopped({ status }: StageHealthRun, stop: Stop): Step<StageHealthStatus> {
  const { phase, message } = stoppedStatus(stop);
  return {
    status: { ...status, phase, message: status.message ? `${message}; last seen ${status.message}` : message },
  };
}
