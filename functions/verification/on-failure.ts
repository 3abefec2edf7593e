// What a Verification with `onFailure` does once it has its verdict.

import { digest } from "../../shared/base/digest.ts";
import { MINUTE, timestamp } from "../../shared/base/time.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import { rollbackKind, type RollbackSpec } from "../../shared/kinds/rollback/kind.ts";
import type { RollbackResult } from "../../shared/kinds/rollback/status.ts";
import { isVerdict, keyOf, runId, type NewRun, type RunId } from "../../shared/kinds/run.ts";
import type { Verification } from "../../shared/kinds/verification/kind.ts";
import type { PlannedRollback } from "../../shared/kinds/verification/plan.ts";
import type { VerificationStatus } from "../../shared/kinds/verification/status.ts";
import { kindOfType, titleOf, workloadText } from "../../shared/kubernetes/workloads.ts";
import { isSameRevision, type ClusterScope } from "../../shared/workloads/live.ts";
import { recordVerdict } from "../../shared/workloads/verdicts.ts";
import { fetchRevisions } from "./judgement.ts";

/** A rollback ends by itself within the hour. This is for one that was never created, or whose function is broken. */
const ROLLBACK_TIMEOUT = 90 * MINUTE;

/** `status` is the verdict. It is kept back while a rollback runs, so that its event says what was done. */
export async function onVerdict(
  run: Verification,
  status: VerificationStatus,
  { placement, target, suspend }: PlannedRollback,
  context: Context & ClusterScope,
): Promise<Step<VerificationStatus>> {
  const { phase, message = "", judged = {} } = status;
  if (phase !== "Successful" && phase !== "Failed") return { status };
  const live = await fetchRevisions(target, context);
  const revisions =
    typeof live === "object" && isSameRevision(live.own, judged.revisions?.own) ? judged.revisions : undefined;

  if (phase === "Successful") {
    if (typeof live === "object") return { status: { ...status, judged: { ...judged, passed: revisions && true } } };
    const warning = `${titleOf(target)} could not have been rolled back: ${live}`;
    return { status: { ...status, warnings: [...(status.warnings ?? []), warning] } };
  }

  const refusal = (why: string): Step<VerificationStatus> => {
    const said = `${titleOf(target)} was not rolled back: ${why}`;
    const rollback: RollbackResult = {
      outcome: "Refused",
      workload: workloadText(target),
      from: judged.revisions?.own.revision,
      message: said,
    };
    return { status: { ...status, rollback } };
  };
  const doubt = whyNoEvidence(run, status) ?? (typeof live === "string" ? live : undefined);
  if (doubt !== undefined) return refusal(doubt);
  if (!revisions) return refusal("it has moved on to a revision that was not judged");

  const occasion = digest([run.id, run.createdAt], 16);
  const child: NewRun<RollbackSpec> = {
    id: runId({ ...placement, kind: rollbackKind.name, name: target.name, occasion }),
    spec: { target, judged: revisions, suspend },
    startedBy: run.id,
    owner: { kind: kindOfType(target.type), namespace: target.namespace, name: target.name },
    revision: revisions.own.revision,
    labels: run.labels,
  };
  return {
    status: {
      ...status,
      phase: "Running",
      message: `rolling back, since ${message}`,
      ending: { phase, message, since: timestamp(context.now()) },
      judged: { ...judged, passed: false },
      rollbackRun: child.id,
    },
    start: [child],
  };
}

/** Why a Failed verdict does not show that the live revision is bad, if it does not. */
function whyNoEvidence({ stop, spec }: Verification, { steps = [], judged }: VerificationStatus): string | undefined {
  if (stop) return `its Verification was stopped: ${stop.message}`;
  if (spec.trigger?.preexisting) return "it had rolled out long before the trigger first saw it";
  if (judged?.unseenBy !== undefined)
    return `step "${judged.unseenBy}" did not see the revision that it was about running`;
  const failed = steps.filter(({ phase }) => phase === "Failed");
  if (failed.some(({ type, noData }) => type !== "chaos" && !noData)) return undefined;
  return failed.some(({ noData }) => noData)
    ? "it failed for lack of data, which says nothing about the release"
    : "a failed drill does not show that this revision is worse than the last";
}

export async function awaitRollback(
  run: Verification,
  id: RunId,
  { runs, now }: Context,
): Promise<Step<VerificationStatus>> {
  const { ending, ...status } = run.status;
  const child = await runs.get(rollbackKind, id);
  const isLate = now() > Date.parse(ending?.since ?? "") + ROLLBACK_TIMEOUT;
  if (!isVerdict(child?.status.phase) && !isLate) {
    // A newer revision may be the rollback itself, and the rollback looks out for any other.
    const stop = run.stop?.cause === "superseded" || child?.stop ? undefined : run.stop;
    return { status: run.status, stop: stop && [{ id, stop }] };
  }
  const rollback = child?.status.rollback ?? {
    outcome: "Failed",
    workload: child ? workloadText(child.spec.target) : "",
    message: `the rollback ${id} has no outcome: ${child?.status.message ?? "it did not start"}`,
  };
  return { status: { ...status, phase: "Failed", message: ending?.message, rollback } };
}

/** Notes the verdict on the judged revisions, once it is stored, for a later rollback to choose by. */
export async function mirror(
  { id, createdAt, spec, status: { judged, phase } }: Verification,
  { records }: Context,
): Promise<void> {
  const { revisions, passed } = judged ?? {};
  // A stop that came with the last step turns a pass into Inconclusive.
  if (!revisions || passed === undefined || (passed && phase !== "Successful")) return;
  const { cluster, name } = keyOf(id);
  const by = digest([name, spec.trigger?.source.namespace ?? "", workloadText(revisions.own)], 12);
  for (const reference of [revisions.own, revisions.manager].flatMap((each) => each ?? []))
    await recordVerdict(records, cluster, reference, { identity: reference.identity, by, passed, at: createdAt });
}
