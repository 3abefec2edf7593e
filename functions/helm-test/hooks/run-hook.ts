import { ClusterError, isClusterError, type KubernetesObject } from "../../../shared/cluster/cluster.ts";
import {
  isPodOrJob,
  type HelmTestStatus,
  type HookRun,
  type HelmTestProgress,
} from "../../../shared/kinds/helm-test/status.ts";
import { truncate } from "../../../shared/text.ts";
import { formatDuration } from "../../../shared/units/duration.ts";
import { timestamp } from "../../../shared/units/time.ts";
import { readManifest } from "../release.ts";
import { CannotTest } from "../rules/cannot-test.ts";
import { hookAt, nextLook, nextProgress, withHook } from "../rules/course.ts";
import { hookLabel, hookStateOf, timeTaken } from "../rules/outcome.ts";
import { redact } from "../rules/redact.ts";
import type { Transition, TestContext } from "../trial.ts";
import { createObject, deleteObject, getObject, isCreatedByRun } from "./hook-object.ts";
import { logTails } from "./logs.ts";

type ProgressAt<Stage> = HelmTestProgress & { readonly stage: Stage };

/** No object has it, so a deletion on this condition deletes nothing. */
const UNUSED_UID = "00000000-0000-0000-0000-000000000000";
const MAX_DELETIONS = 3;
const MAX_MESSAGE_CHARS = 500;

/** Sees what has the hook's name, and stores the intent to delete that, or to make the hook. */
export async function checkExisting(test: TestContext, status: HelmTestStatus, at: ProgressAt<"looking" | "creating">): Promise<Transition> {
  const { hook: index, cleared } = at;
  const hook = hookAt(status, index);
  const replaces = hook.deletePolicies.includes("before-hook-creation");
  const object = await getObject(test, hook);
  if (!object || isCreatedByRun(test, index, object)) {
    // Helm deletes blindly here, and so learns of a missing right before it has made what it could not remove.
    if (replaces) await deleteObject(test, hook, UNUSED_UID);
    return planCreation(test, status, at);
  }
  const { uid, deletionTimestamp } = object.metadata;
  if (!replaces && deletionTimestamp === undefined) {
    const message = `${hookLabel(hook)} already exists, and is not from this run. Delete it, or give the hook the delete policy before-hook-creation`;
    return recordHookResult(test, status, index, { phase: "Failed", message });
  }
  if (cleared === MAX_DELETIONS) throw new CannotTest(`something else keeps making ${hookLabel(hook)}`);
  const progress = { stage: "clearing", hook: index, cleared: cleared + 1, uid } as const;
  return { status: { ...status, progress }, wakeAt: test.context.now() };
}

/** Deletes the very object that `look` saw, and waits until it is gone. */
export async function deleteExisting(test: TestContext, status: HelmTestStatus, at: ProgressAt<"clearing">): Promise<Transition> {
  const hook = hookAt(status, at.hook);
  if (at.since === undefined) await deleteObject(test, hook, at.uid);
  const object = await getObject(test, hook);
  if (object?.metadata.uid !== at.uid) return planCreation(test, status, at);
  const now = test.context.now();
  const { since = now } = at;
  if (now >= since + test.timeout)
    throw new CannotTest(
      `the old ${hookLabel(hook)} is still there ${formatDuration(test.timeout)} after its deletion`,
    );
  return { status: { ...status, progress: { ...at, since } }, wakeAt: nextLook(since, now, since + test.timeout) };
}

/** Makes the hook's object, or adopts the one that an earlier try of this step made. */
export async function createHook(test: TestContext, status: HelmTestStatus, at: ProgressAt<"looking" | "creating">): Promise<Transition> {
  const { hook: index } = at;
  const hook = hookAt(status, index);
  const manifest = await readManifest(test, status, index);
  let object: KubernetesObject | undefined;
  try {
    object = await createObject(test, hook, index, manifest);
  } catch (error) {
    if (!isClusterError(error)) throw error;
    // Only what follows the verb and the resource is the cluster's.
    const [, action = "", said = error.message] = /^cluster "[^"]*": (cannot [^:]*: )?(.*)$/s.exec(error.message) ?? [];
    const cause = action + redact(said, manifest);
    if (error.reason === "Invalid") return recordHookResult(test, status, index, { phase: "Failed", message: cause });
    if (error.reason !== "AlreadyExists") throw new ClusterError(error.cluster, error.reason, cause);
    object = await getObject(test, hook);
  }
  if (!object || !isCreatedByRun(test, index, object)) return { status: { ...status, progress: { ...at, stage: "looking" } } };

  const made = withHook(status, index, { uid: object.metadata.uid });
  if (!isPodOrJob(hook)) return recordHookResult(test, made, index, { phase: "Succeeded" });
  const since = test.context.now();
  return { status: { ...made, progress: { stage: "waiting", hook: index, since } }, wakeAt: nextLook(since, since) };
}

/** Looks at a Pod or a Job. Its log is kept with its result, and so before anything can be deleted. */
export async function pollHook(
  test: TestContext,
  status: HelmTestStatus,
  { hook: index, since }: ProgressAt<"waiting">,
): Promise<Transition> {
  const hook = hookAt(status, index);
  const deadline = since + test.timeout;
  // Taken before the read, so that a slow answer cannot time out a hook that finished in time.
  const now = test.context.now();
  const object = await getObject(test, hook);
  let outcome = hookStateOf(hook, object);
  // After an outage a hook may be found finished that Helm would have given up on long before.
  const lookedLate = now > Date.parse(hook.lastStarted ?? "") + test.timeout;
  const taken = object && lookedLate && outcome.phase === "Succeeded" ? (timeTaken(object) ?? 0) : 0;
  if (taken > test.timeout) {
    const limit = formatDuration(test.timeout);
    outcome = {
      phase: "Failed",
      message: `${hookLabel(hook)} took ${formatDuration(taken)}, and the timeout is ${limit}`,
    };
  } else if (outcome.phase === "Running") {
    const { message } = outcome;
    if (now < deadline) return { status: withHook(status, index, { message }), wakeAt: nextLook(since, now, deadline) };
    const waited = `timed out after ${formatDuration(test.timeout)} waiting for ${hookLabel(hook)}`;
    outcome = { phase: "Failed", message: message ? `${waited}: ${message}` : waited };
  }
  const ours = object && object.metadata.uid === hook.uid;
  const logs = ours ? await logTails(test, status, object, outcome.phase === "Failed") : [];
  return recordHookResult(test, status, index, { ...outcome, logs: logs.length > 0 ? logs : undefined });
}

function planCreation({ context }: TestContext, status: HelmTestStatus, at: { hook: number; cleared: number }): Transition {
  const now = context.now();
  const started = withHook(status, at.hook, { phase: "Running", lastStarted: timestamp(now) });
  return { status: { ...started, progress: { stage: "creating", hook: at.hook, cleared: at.cleared } }, wakeAt: now };
}

function recordHookResult({ run, context }: TestContext, status: HelmTestStatus, index: number, result: Partial<HookRun>): Transition {
  const now = context.now();
  const settled = withHook(status, index, {
    ...result,
    message: result.message && truncate(result.message, MAX_MESSAGE_CHARS),
    lastStarted: hookAt(status, index).lastStarted ?? timestamp(now),
    lastCompleted: timestamp(now),
  });
  const progress = nextProgress(settled.hooks ?? [], run.spec.keepGoing);
  // A result is stored before the clean-up deletes what it was read from.
  return { status: { ...settled, progress }, wakeAt: progress.stage === "cleaning" ? now : undefined };
}
