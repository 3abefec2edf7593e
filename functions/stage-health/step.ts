import { isClusterError, type KubernetesObject } from "../../shared/cluster/cluster.ts";
import { clusterConfig, worksIn } from "../../shared/config/lookup.ts";
import type { Host } from "../../shared/engine/host.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import { messageOf } from "../../shared/errors.ts";
import { argoCDOf } from "../../shared/kargo/argo-cd.ts";
import { APPLICATIONS, STAGES } from "../../shared/kargo/resources.ts";
import type { Expectation } from "../../shared/kargo/stage.ts";
import { keyOf } from "../../shared/kinds/run-id.ts";
import { isVerdict, stoppedStatus, type Stop } from "../../shared/kinds/run.ts";
import type { StageHealthRun } from "../../shared/kinds/stage-health/kind.ts";
import type { StageHealthStatus } from "../../shared/kinds/stage-health/status.ts";
import { isFollowed } from "./followed.ts";
import { moveInterest } from "./interest.ts";
import { isStale } from "./rules/application.ts";
import { judge, NOT_FOUND, type Sighting } from "./rules/judge.ts";
import { progress } from "./rules/progress.ts";
import { applicationSubject, expectationsOf, unreadableSubject, type Subject } from "./rules/subject.ts";
import { causeOf, outOfReach, sightingOf, subjectOf, unreadable, type Viewer } from "./sight.ts";

const REFRESH = "argocd.argoproj.io/refresh";

/** Reads the Stage and its Applications afresh, and judges them. No verdict is ever taken from another run. */
export async function step(run: StageHealthRun, context: Context, host: Host): Promise<Step<StageHealthStatus>> {
  const { cluster, namespace } = keyOf(run.id);
  const settings = clusterConfig(context.config, cluster);
  if (!settings || (run.source && !worksIn(settings, namespace)))
    return stopped(run, orphaned("its namespace is no longer in the configuration"));
  // A Verification is a right to the whole cluster, and a command on a laptop has only its user's own credentials.
  const trusted = run.parent !== undefined || (!host.deployed && !run.source);
  const viewer = { argoCD: argoCDOf(settings), confinedTo: trusted ? undefined : namespace };
  const home = viewer.argoCD.cluster ?? cluster;
  const known = run.status.applications ?? [];

  const subject = run.stop ?? (await readSubject(run, viewer, context));
  if ("cause" in subject) {
    await moveInterest(run, home, { from: known, to: [] }, context);
    return stopped(run, subject);
  }

  const expectations = expectationsOf(subject);
  const interests = run.spec.follow || run.spec.wait !== undefined ? expectations : [];
  // Before reading them, so that no change falls between the reading and the interest.
  await moveInterest(run, home, { from: known, to: interests }, context);
  const sightings = await Promise.all(expectations.map((expectation) => look(expectation, viewer, context)));
  const judgement = judge(subject, (expectation) => sightings[expectations.indexOf(expectation)] ?? NOT_FOUND);
  const next = progress(run, subject, judgement, context.now());
  if (isVerdict(next.status.phase)) await moveInterest(run, home, { from: interests, to: [] }, context);
  return next;
}

async function readSubject(run: StageHealthRun, viewer: Viewer, context: Context): Promise<Subject | Stop> {
  const { spec, source } = run;
  if (spec.stage === undefined) return applicationSubject(spec, viewer.argoCD.namespace);
  let stage: KubernetesObject | undefined;
  try {
    stage = await (await context.cluster()).get(STAGES, { namespace: keyOf(run.id).namespace, name: spec.stage });
  } catch (error) {
    // Removing a CRD removes its objects.
    if (!source || !isClusterError(error, "NotServed")) return unreadableSubject(spec, causeOf(error));
  }
  if (source && (stage?.metadata.uid !== source.uid || stage.metadata.deletionTimestamp))
    return orphaned("its Stage was deleted");
  if (source && stage && !isFollowed(stage)) return orphaned("its Stage no longer has our label");
  return subjectOf(stage, spec, viewer);
}

async function look(expectation: Expectation, viewer: Viewer, context: Context): Promise<Sighting> {
  const refusal = outOfReach(expectation, viewer);
  if (refusal !== undefined) return refusal;
  try {
    const cluster = await context.cluster(viewer.argoCD.cluster);
    const name = { namespace: expectation.namespace, name: expectation.name };
    const seen = sightingOf(await cluster.get(APPLICATIONS, name), viewer);
    if (viewer.argoCD.refresh && typeof seen !== "string" && isStale(seen) && !seen.metadata.annotations[REFRESH]) {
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
