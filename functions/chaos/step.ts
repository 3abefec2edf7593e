// A drill's whole course, from choosing a node to releasing the lock. Its effects are in five files:
//   lock.ts              takes the fleet's slot and the cluster's Lease, and releases the Lease
//   guard.ts             has the engine start the AnalysisRuns that must keep passing
//   drain.ts             cordons the node, evicts its pods, and uncordons it
//   terminate.ts         removes the node's machine
//   pools/aws-calls.ts   makes terminate.ts's one call to AWS
// Every other file of this function only reads.
//
// A step moves at most one stage on. So each stage is stored before its effect is carried out, and a step that lost
// its write, or that runs late, finds in `mayAct` that the stage no longer stands.

import { once } from "../../shared/base/cache.ts";
import { digest } from "../../shared/base/digest.ts";
import { messageOf } from "../../shared/base/errors.ts";
import { isObject } from "../../shared/base/json.ts";
import { nextPoll } from "../../shared/base/retry.ts";
import { counted, truncate } from "../../shared/base/text.ts";
import { DAY, millisecondsOf, MINUTE, SECOND, timestamp, type Instant } from "../../shared/base/time.ts";
import type { Context, RunEvent, Step } from "../../shared/engine/reconciler.ts";
import { drillKind, type Drill } from "../../shared/kinds/drill/kind.ts";
import type { DrillStage, DrillStatus, DrillVerdict, Refusal, TimelineEntry } from "../../shared/kinds/drill/status.ts";
import { keyOf, stoppedStatus } from "../../shared/kinds/run.ts";
import { isPermanent } from "../../shared/kubernetes/errors.ts";
import { NODES } from "../../shared/kubernetes/resources.ts";
import { MAX_PODS } from "./candidates.ts";
import { findVictim, leaseRefusals, pauseRefusals } from "./checks.ts";
import { chaosOf, connectChaosCluster, type BaseContext, type DrillContext } from "./context.ts";
import { chaosDefinition } from "./definition.ts";
import { cordon, evictAll, uncordon } from "./drain.ts";
import { guardHasPassed, runGuards, type GuardFailure } from "./guard.ts";
import { acquireLock, acquireSlot, markHolderEnded, readLease, releaseLock } from "./lock.ts";
import type { ConnectAws } from "./pools/aws.ts";
import { nodeOf } from "./rules/nodes.ts";
import { firstFew, refusalsFor } from "./rules/refusals.ts";
import {
  abortedVerdict,
  conclude,
  formatStageTimeout,
  hasRunVerdict,
  inWords,
  passedVerdict,
  podRecord,
  refusedVerdict,
  secondsInStage,
  stay,
  timelineHas,
  withStatus,
  withTimeline,
} from "./status.ts";
import { terminateMachine, unmarkMachine } from "./terminate.ts";
import {
  fetchUnrecovered,
  fetchVictimPods,
  fetchWorkloads,
  isMachineLeaving,
  removalBlocker,
  type RemovalBlocker,
} from "./victim.ts";

/** How long a stored intent to lock, to cordon or to terminate stays valid. */
const INTENT_TIMEOUT = MINUTE;
/** How long the first checks are retried after an error. Nothing has been touched yet, so giving up is safe. */
const CHOOSING_TIMEOUT = MINUTE;
/** An undo is retried for longer than any outage that the cluster itself is likely to survive. */
const UNDO_TIMEOUT = 7 * DAY;
/** The check that is due at the recovery's deadline may come this late, and still count as on time. */
const RECOVERY_GRACE = MINUTE;
/** The entries of the timeline that are also published on the bus. */
const PUBLISHED_EVENTS: readonly TimelineEntry["event"][] = ["Cordoned", "Removed", "Recovered", "Aborted", "Paused"];

type StageName = DrillStage["stage"];

interface StageRule<Name extends StageName> {
  readonly run: (drill: DrillContext<Name>) => DrillStatus | Promise<DrillStatus>;
  /** The stages that may follow it. `enter` refuses any other. */
  readonly next: readonly StageName[];
  /** How long it may last. */
  readonly timeout: (drill: BaseContext) => number;
  /** Whether a pause or a permanent error still aborts the drill. Once the machine is gone, it can only watch. */
  readonly abortable: boolean;
}

const intentTimeout = (): number => INTENT_TIMEOUT;

/** `chooseVictim` leads to `locking`. A drill that passes then takes these in order, except for `settling`. */
// prettier-ignore
const STAGES: { readonly [Name in StageName]: StageRule<Name> } = {
  locking:    { run: lock,           next: ["guarding", "cordoning", "releasing"],  abortable: true,  timeout: intentTimeout },
  guarding:   { run: awaitGuards,    next: ["cordoning", "releasing"],              abortable: true,  timeout: guardTimeout },
  cordoning:  { run: cordonVictim,   next: ["draining", "releasing"],               abortable: true,  timeout: intentTimeout },
  draining:   { run: drain,          next: ["drained", "releasing"],                abortable: true,  timeout: drainTimeout },
  drained:    { run: approveRemoval, next: ["removing", "recovering", "releasing"], abortable: true,  timeout: clearanceTimeout },
  removing:   { run: remove,         next: ["recovering", "settling"],              abortable: true,  timeout: intentTimeout },
  settling:   { run: settle,         next: ["recovering", "releasing"],             abortable: false, timeout: settleTimeout },
  recovering: { run: recover,        next: ["confirming", "releasing"],             abortable: false, timeout: recoveryTimeout },
  confirming: { run: confirm,        next: ["releasing"],                           abortable: false, timeout: guardTimeout },
  releasing:  { run: release,        next: [],                                      abortable: false, timeout: () => UNDO_TIMEOUT },
};

/** Takes one step of a drill, and says when to come back. */
export async function step(run: Drill, context: Context, aws: ConnectAws): Promise<Step<DrillStatus>> {
  const { cluster } = keyOf(run.id);
  const drill: BaseContext = {
    run,
    status: run.status,
    context,
    chaos: chaosOf(context.config, cluster),
    // A stack and a `serve` with the same configuration would start runs with the same id.
    holder: `${run.id}#${digest([context.config.instanceId, run.createdAt], 6)}`,
    connect: once(() => connectChaosCluster(cluster, context, aws)),
  };
  const { victim, progress } = run.status;
  const next =
    victim && progress ? await continueDrill({ ...drill, victim, progress }) : { status: await begin(drill) };
  return {
    ...next,
    wakeAt: nextWake(run.status, next.status, context.now()),
    events: eventsOf(run.status, next.status),
  };
}

async function begin(drill: BaseContext): Promise<DrillStatus> {
  const { run, context } = drill;
  if (run.endedAt !== undefined) return run.status;
  if (run.stop) return conclude(drill, { ...stoppedStatus(run.stop), outcome: "Aborted" });
  try {
    return await chooseVictim(drill);
  } catch (error) {
    if (!isPermanentOrDenied(error) && context.now() < run.createdAt + CHOOSING_TIMEOUT)
      return stay(drill, `trying again: ${errorText(error)}`);
    return conclude(drill, {
      phase: "Error",
      outcome: "Refused",
      message: `the checks could not be made: ${errorText(error)}`,
    });
  }
}

/** Before a stage does its work, a stop, a deadline, a failed guard and a pause each get the chance to abort it. */
async function continueDrill(stored: DrillContext): Promise<Pick<Step<DrillStatus>, "status" | "start">> {
  const interrupted = stopOrTimeout(stored);
  if (interrupted) return { status: abort(stored, interrupted) };

  const isLocked = stored.progress.stage !== "locking";
  try {
    const guards = isLocked && !hasRunVerdict(stored) ? await runGuards(stored) : {};
    if ("failure" in guards) return { status: onGuardFailure(stored, guards.failure) };
    const halted = isLocked && STAGES[stored.progress.stage].abortable ? await haltedByOperator(stored) : undefined;
    if (halted) return { status: abort(stored, halted) };

    // The next round of guards starts even while the stage's own work keeps failing.
    const drill = withStatus(stored, { guard: guards.guard ?? stored.status.guard });
    return { status: await runStage(drill).catch((error: unknown) => onError(drill, error)), start: guards.start };
  } catch (error) {
    return { status: onError(stored, error) };
  }
}

async function runStage<Name extends StageName>(drill: DrillContext<Name>): Promise<DrillStatus> {
  const stage: Name = drill.progress.stage;
  return STAGES[stage].run(drill);
}

// The stages, in order.

/** Makes every check and records a victim. It only reads, so a refusal or a dry run has nothing to undo. */
async function chooseVictim(drill: BaseContext): Promise<DrillStatus> {
  const { run, context, chaos } = drill;
  const found = await findVictim(run, await drill.connect(), { runs: context.runs, parent: run.parent });
  if (Array.isArray(found)) return conclude(withStatus(drill, { refusals: found }), refusedVerdict(found));

  const { group, node, machine, pods, groupSize } = found;
  const victim = {
    pool: group.pool,
    node: { name: node.name, uid: node.uid },
    machine: { name: machine.name, uid: machine.uid },
    groupSize,
  };
  const choice = `node ${node.name}, one of ${groupSize}, with ${counted(pods.length, "pod")} to move`;
  const chosen = withTimeline(withStatus(drill, { victim }), "Chosen", choice);
  if (chaos.dryRun || run.spec.dryRun) {
    const message = `dry run: every check passed, and node ${node.name} would have been drained and removed`;
    return conclude(withStatus(chosen, { pods: pods.map(podRecord) }), {
      phase: "Inconclusive",
      outcome: "DryRun",
      message,
    });
  }
  const guard = group.guard.length > 0 ? { templates: group.guard, rounds: 0, runs: [] } : undefined;
  return enter(withStatus(chosen, { guard }), { stage: "locking" });
}

/** Takes one of the fleet's slots, and then the cluster's lock. */
async function lock(drill: DrillContext): Promise<DrillStatus> {
  const { run, context, chaos, holder, victim } = drill;
  const noSlot = await acquireSlot(run.id, context);
  if (noSlot.length > 0) return refuseDrill(drill, noSlot);

  const { cluster } = await drill.connect();
  // The stage is checked after the Lease is read, so a stalled step cannot take the lock for a drill that has ended.
  const lease = await acquireLock(
    cluster,
    holder,
    victim.node,
    context.now(),
    async (current) => leaseRefusals(current, chaos, context.now()).length === 0 && stageStands(drill),
  );
  const refusals = leaseRefusals(lease, chaos, context.now(), holder);
  if (refusals.length > 0) return refuseDrill(drill, refusals);
  if (lease.holder !== holder) return stay(drill, "the lock has not been taken");

  const locked = withTimeline(drill, "Locked", "no other drill can start in this cluster");
  return enter(locked, { stage: drill.status.guard ? "guarding" : "cordoning" });
}

/** Waits for the guards to pass once before anything is touched. */
function awaitGuards(drill: DrillContext): DrillStatus {
  if (!guardHasPassed(drill.status)) return stay(drill, "the guard has not passed yet");
  return enter(withTimeline(drill, "GuardPassed", "before the drill"), { stage: "cordoning" });
}

/** Repeats every check, and cordons the victim. */
async function cordonVictim(drill: DrillContext): Promise<DrillStatus> {
  const { run, context, victim, holder } = drill;
  const target = await drill.connect();
  const node = await target.cluster.get(NODES, victim.node);
  // An earlier attempt at this stage may have cordoned it already.
  if (!node || nodeOf(node).takenBy !== holder) {
    const found = await findVictim(run, target, { holder, runs: context.runs, parent: run.parent }, victim.node.uid);
    if (Array.isArray(found)) return refuseDrill(drill, found);
    // A dry run of the evictions also finds what budgets do not show, such as a webhook that forbids them.
    const blocked = await evictAll(target.cluster, found.pods, { dryRun: true });
    if (blocked.length > 0) return refuseDrill(drill, refusalsFor("budget", blocked));
    if (!(await cordon(target.cluster, victim.node, holder, () => mayAct(drill))))
      return stay(drill, "the node has not been cordoned");
  }
  return enter(withTimeline(drill, "Cordoned", `node ${victim.node.name}`), { stage: "draining" });
}

/** Evicts the victim's pods, as many at a time as their budgets allow, until none is left. */
async function drain(drill: DrillContext): Promise<DrillStatus> {
  const target = await drill.connect();
  const found = await fetchVictimPods(drill.victim, drill.holder, target);
  if (typeof found === "string") return abort(drill, abortedVerdict(found));
  const { toEvict, terminating } = found;
  const { pods: known = [], workloads = [] } = drill.status;

  // A pod is recorded in one step and evicted in a later one. Otherwise a lost write would hide it from the recovery.
  const newPods = toEvict.filter((pod) => !known.some(({ uid }) => uid === pod.uid));
  if (known.length + newPods.length > MAX_PODS)
    return abort(drill, abortedVerdict("new pods keep arriving on the node"));
  const remaining = new Set([...toEvict, ...terminating].map(({ uid }) => uid));
  const pods = [
    ...known.map((pod) => (remaining.has(pod.uid) ? pod : { ...pod, moved: true })),
    ...newPods.map(podRecord),
  ];
  const updated = withStatus(drill, {
    pods,
    workloads: [...workloads, ...(await fetchWorkloads(target.cluster, newPods, workloads))],
  });

  if (remaining.size === 0) {
    const drained = withStatus(updated, { drainSeconds: secondsInStage(drill) });
    return enter(withTimeline(drained, "Drained", `${counted(pods.length, "pod")} moved`), { stage: "drained" });
  }
  const recorded = toEvict.filter((pod) => !newPods.includes(pod));
  const blocked = await evictAll(target.cluster, recorded, { stillWanted: () => mayAct(drill) });
  const leaving = [...terminating, ...toEvict].map(
    ({ namespace, name }) => `pod ${namespace}/${name} has not gone yet`,
  );
  return stay(updated, firstFew(blocked.length > 0 ? blocked : leaving));
}

/** Decides whether to remove the machine. The node is empty and its machine still runs, so the drill can be undone. */
async function approveRemoval(drill: DrillContext): Promise<DrillStatus> {
  const blocker = await removalBlocker(drill);
  if (blocker) {
    // An autoscaler may remove the node that we emptied. The drill still watches that loss, and keeps the lock for it.
    const isGone = await isMachineLeaving(drill.victim, await drill.connect());
    return isGone ? removed(drill, { note: ", by something other than the drill" }) : waitOrAbort(drill, blocker);
  }
  if (!guardHasPassed(drill.status)) return stay(drill, "the guard has not passed since the drain");
  return enter(drill.status.guard ? withTimeline(drill, "GuardPassed", "after the drain") : drill, {
    stage: "removing",
  });
}

/** Repeats the checks, and removes the machine. That is the one effect which cannot be undone. */
async function remove(drill: DrillContext): Promise<DrillStatus> {
  const target = await drill.connect();
  // An earlier attempt at this stage may have removed it already.
  if (await isMachineLeaving(drill.victim, target)) return removed(drill);
  const blocker = await removalBlocker(drill);
  if (blocker) return waitOrAbort(drill, blocker);
  if (!(await mayAct(drill))) return stay(drill, "the machine has not been removed");
  await terminateMachine(drill.victim, drill.holder, target);
  return removed(drill);
}

/** Follows an abort during `removing`. It keeps the cordon and the lock until no removal can still be in flight. */
async function settle(drill: DrillContext<"settling">): Promise<DrillStatus> {
  const { ending, deadline } = drill.progress;
  // The time is read first, because only a check that begins after the deadline shows that nothing will arrive.
  const isSettled = drill.context.now() >= Date.parse(deadline);
  const target = await drill.connect();
  if (await isMachineLeaving(drill.victim, target)) return removed(drill, { ending });
  if (!isSettled) return stay(drill, "making sure that the machine's removal is not already on its way");
  await unmarkMachine(drill.victim, drill.holder, target);
  return startRelease(drill, ending);
}

/** Waits until the victim is gone, the group is whole again, and the evicted workloads are Ready. */
async function recover(drill: DrillContext<"recovering">): Promise<DrillStatus> {
  const { ending, deadline } = drill.progress;
  const lateness = drill.context.now() - Date.parse(deadline);
  const missing = await fetchUnrecovered(drill.victim, drill.status.workloads ?? [], await drill.connect());
  if (missing.length > 0) {
    if (lateness >= 0) return notRecovered(drill, "Failed", firstFew(missing));
    // An aborted drill gets its verdict at once, and goes on watching so that it can release the lock.
    return ending && !drill.status.outcome ? concludeLocked(drill, ending) : stay(drill, firstFew(missing));
  }

  const recoverySeconds = secondsInStage(drill);
  const recovered = withTimeline(
    withStatus(drill, { recoverySeconds }),
    "Recovered",
    `after ${inWords(recoverySeconds)}`,
  );
  if (ending) return startRelease(recovered, ending);
  if (lateness > RECOVERY_GRACE)
    return startRelease(
      recovered,
      abortedVerdict("it recovered, but podless checked too late to know whether it did so in time"),
    );
  return drill.status.guard
    ? enter(recovered, { stage: "confirming" })
    : startRelease(recovered, passedVerdict(recovered));
}

/** Waits for one more round of guards, so that harm in the last moments of the recovery is not missed. */
function confirm(drill: DrillContext): DrillStatus {
  if (!guardHasPassed(drill.status)) return stay(drill, "the guard has not passed since the recovery");
  return startRelease(withTimeline(drill, "GuardPassed", "after the recovery"), passedVerdict(drill));
}

/** Uncordons the node, releases the lock unless the cluster did not recover, and gives any pending verdict. */
async function release(drill: DrillContext<"releasing">): Promise<DrillStatus> {
  const {
    victim,
    holder,
    context,
    progress: { ending, after },
  } = drill;
  const { cluster } = await drill.connect();
  const wasCordoned = after !== "locking" && after !== "guarding" && (await uncordon(cluster, victim.node, holder));
  const undone = wasCordoned ? withTimeline(drill, "Uncordoned", `node ${victim.node.name}`) : drill;
  // A cluster that has not recovered stays locked until a person resumes chaos.
  if (ending.outcome === "NotRecovered") return { ...(await concludeLocked(undone, ending)), progress: undefined };

  const pauseReason = pauseReasonFor(drill, ending);
  await releaseLock(cluster, holder, context.now(), { pauseReason, coolDown: timelineHas(drill, "Cordoned") });
  const paused = withPauseNoted(undone, ending);
  const unlocked = timelineHas(drill, "Locked") ? withTimeline(paused, "Unlocked", "the lock is free") : paused;
  return { ...conclude(unlocked, ending), progress: undefined };
}

// The ways out of a stage, other than finishing it.

/** Checks for a stop or a missed deadline. Neither needs the cluster to be reachable. */
function stopOrTimeout(drill: DrillContext): DrillVerdict | undefined {
  const { run, progress, status, context, victim } = drill;
  if (hasRunVerdict(drill)) return undefined;
  if (run.stop) return { ...stoppedStatus(run.stop), outcome: "Aborted" };
  // `recover` makes one last check at its deadline, and decides for itself.
  if (progress.stage === "recovering" || context.now() < Date.parse(progress.deadline)) return undefined;

  const limit = `within ${formatStageTimeout(drill)}${status.message ? `: ${status.message}` : ""}`;
  if (progress.stage !== "draining") return abortedVerdict(`the stage "${progress.stage}" did not end ${limit}`);
  return { phase: "Failed", outcome: "Aborted", message: `node ${victim.node.name} was not drained ${limit}` };
}

/** Checks whether a person has turned real drills off, paused chaos, or taken the lock away. */
async function haltedByOperator({ connect, holder, chaos }: DrillContext): Promise<DrillVerdict | undefined> {
  if (chaos.dryRun) return abortedVerdict("the configuration no longer allows real drills");
  const lease = await readLease((await connect()).cluster);
  const [paused] = pauseRefusals(lease);
  if (paused) return abortedVerdict(paused.message);
  return lease.holder === holder ? undefined : abortedVerdict("someone has released its lock");
}

/** Whether the stored run is still in this stage, and in time. This step may have stalled since it read the run. */
async function stageStands({ run, progress, context }: DrillContext): Promise<boolean> {
  const stored = await context.runs.get(drillKind, run.id);
  return (
    stored?.status.progress?.stage === progress.stage &&
    stored.stop === undefined &&
    stored.endedAt === undefined &&
    context.now() < Date.parse(progress.deadline)
  );
}

/** The last check before each cordon, eviction and removal. */
async function mayAct(drill: DrillContext): Promise<boolean> {
  return !(await haltedByOperator(drill)) && stageStands(drill);
}

/** A guard that fails before the node is touched only refuses the drill. One that fails later also pauses chaos. */
function onGuardFailure(drill: DrillContext, { phase, message }: GuardFailure): DrillStatus {
  if (drill.progress.stage === "guarding") return refuseDrill(drill, [{ check: "guard", message }]);
  return abort(drill, { phase, outcome: "Aborted", message, pauses: phase === "Failed" });
}

/** Errors are handled here, because the engine gives up on a step that keeps throwing, and would leave the cordon. */
function onError(drill: DrillContext, error: unknown): DrillStatus {
  const { progress, context } = drill;
  const message = errorText(error);
  context.log.warn("a drill met an error", { stage: progress.stage, error: message });
  if (isPermanentOrDenied(error) && STAGES[progress.stage].abortable)
    return abort(drill, { phase: "Error", outcome: "Aborted", message });
  if (progress.stage === "recovering" && context.now() >= Date.parse(progress.deadline) + RECOVERY_GRACE)
    return notRecovered({ ...drill, progress }, "Error", message);

  const isCleaningUp = progress.stage === "settling" || progress.stage === "releasing";
  if (!isCleaningUp || context.now() < Date.parse(progress.since) + UNDO_TIMEOUT)
    return stay(drill, `trying again: ${message}`);
  const gaveUp = `gave up cleaning up, so the lock and the cordon may be left: ${message}`;
  return { ...conclude(drill, { phase: "Error", outcome: "Aborted", message: gaveUp }), progress: undefined };
}

/** Decides that the drill goes no further. It touches nothing: the undo follows once this decision is stored. */
function abort(drill: DrillContext, ending: DrillVerdict): DrillStatus {
  const { progress } = drill;
  const aborted = withTimeline(drill, "Aborted", ending.message);
  if (progress.stage === "recovering") return { ...aborted.status, progress: { ...progress, ending } };
  return progress.stage === "removing" ? enter(aborted, { stage: "settling", ending }) : startRelease(aborted, ending);
}

function waitOrAbort(drill: DrillContext, { reason, temporary }: RemovalBlocker): DrillStatus {
  return temporary ? stay(drill, reason) : abort(drill, abortedVerdict(reason));
}

/** Ends a drill whose checks fail before the node is touched. */
function refuseDrill(drill: DrillContext, refusals: readonly Refusal[]): DrillStatus {
  return startRelease(withStatus(drill, { refusals }), refusedVerdict(refusals));
}

function removed(
  drill: DrillContext,
  { ending, note = "" }: { ending?: DrillVerdict; note?: string } = {},
): DrillStatus {
  return enter(withTimeline(drill, "Removed", `machine ${drill.victim.machine.name}${note}`), {
    stage: "recovering",
    ending,
  });
}

function notRecovered(drill: DrillContext<"recovering">, phase: "Failed" | "Error", reason: string): DrillStatus {
  return startRelease(drill, {
    phase: drill.progress.ending?.phase === "Failed" ? "Failed" : phase,
    outcome: "NotRecovered",
    message: `no recovery from the loss of node ${drill.victim.node.name} within ${formatStageTimeout(drill)}: ${reason}`,
    pauses: true,
  });
}

function startRelease(drill: DrillContext, ending: DrillVerdict): DrillStatus {
  return enter(drill, { stage: "releasing", ending, after: drill.progress.stage });
}

/** Gives the verdict while the node is still missing. The lock is kept, and marked so that `chaos resume` may release it. */
async function concludeLocked(drill: DrillContext, ending: DrillVerdict): Promise<DrillStatus> {
  const { cluster } = await drill.connect();
  await markHolderEnded(cluster, drill.holder, drill.context.now(), {
    phase: ending.phase,
    pauseReason: pauseReasonFor(drill, ending),
  });
  return conclude(withPauseNoted(drill, ending), ending);
}

/** A drill pauses chaos once for each cause, so that it does not overrule a person who has resumed it. */
function pauseReasonFor(drill: DrillContext, { pauses, outcome, message }: DrillVerdict): string | undefined {
  const isNewCause = pauses && (outcome === "NotRecovered" || !timelineHas(drill, "Paused"));
  return isNewCause ? truncate(`by ${drill.run.id}: ${message}`, 500) : undefined;
}

function withPauseNoted(drill: DrillContext, ending: DrillVerdict): DrillContext {
  if (pauseReasonFor(drill, ending) === undefined) return drill;
  return withTimeline(drill, "Paused", `until a person resumes chaos, since ${ending.message}`);
}

// Moving between stages.

function enter(drill: BaseContext, stage: DrillStage): DrillStatus {
  const from = drill.status.progress?.stage;
  if (from && !STAGES[from].next.includes(stage.stage))
    throw new Error(`a drill cannot go from ${from} to ${stage.stage}`);
  const now = drill.context.now();
  const progress = { ...stage, since: timestamp(now), deadline: timestamp(now + STAGES[stage.stage].timeout(drill)) };
  return stay(withStatus(drill, { progress }), undefined);
}

/** Leaves time for a round of guards that is under way to end, and for a whole round after it. */
function guardTimeout({ status, chaos }: BaseContext): number {
  return (status.guard ? 2 * millisecondsOf(chaos.guardTimeout) : 0) + 3 * MINUTE;
}

function drainTimeout({ chaos }: BaseContext): number {
  return millisecondsOf(chaos.drainTimeout);
}

/** Leaves time for the guards, and for an autoscaler that is adding a node for the evicted pods. */
function clearanceTimeout(drill: BaseContext): number {
  return guardTimeout(drill) + drainTimeout(drill);
}

/** A removal sent just before the `removing` deadline can arrive until its function times out. Wait that long. */
function settleTimeout({ status, context }: BaseContext): number {
  return Date.parse(status.progress?.deadline ?? "") + chaosDefinition.timeoutSeconds * SECOND - context.now();
}

function recoveryTimeout({ chaos }: BaseContext): number {
  return millisecondsOf(chaos.recoveryTimeout);
}

/** A new stage begins at once. Within a stage polling slows down, but stays frequent while a pause can still undo the drill. */
function nextWake(before: DrillStatus, { progress, outcome }: DrillStatus, now: Instant): Instant | undefined {
  if (!progress) return outcome ? undefined : now + 5 * SECOND;
  if (progress.stage !== before.progress?.stage) return now;
  const maxMs = progress.stage === "releasing" ? MINUTE : progress.stage === "recovering" ? 15 * SECOND : 5 * SECOND;
  return nextPoll({ minMs: SECOND, maxMs }, Date.parse(progress.since), now, Date.parse(progress.deadline));
}

function eventsOf(before: DrillStatus, { timeline, victim, drainSeconds, recoverySeconds }: DrillStatus): RunEvent[] {
  const data = { node: victim?.node.name, machine: victim?.machine.name, drainSeconds, recoverySeconds };
  return timeline
    .slice(before.timeline.length)
    .filter(({ event }) => PUBLISHED_EVENTS.includes(event))
    .map(({ event, message }) => ({ type: event, message, data }));
}

/** An AWS call that IAM denies is as permanent as a cluster's Forbidden. */
function isPermanentOrDenied(error: unknown): boolean {
  return isPermanent(error) || (isObject(error) && isObject(error.$metadata) && error.$metadata.httpStatusCode === 403);
}

function errorText(error: unknown): string {
  return truncate(messageOf(error), 1000);
}
