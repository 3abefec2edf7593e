import type { HelmTestStatus, HelmTestProgress } from "../../../shared/kinds/helm-test/status.ts";
import { formatDuration } from "../../../shared/units/duration.ts";
import { CannotTest, testErrorOf } from "../rules/cannot-test.ts";
import { hooksToDelete, hookAt, nextLook } from "../rules/course.ts";
import { hookLabel } from "../rules/outcome.ts";
import type { Transition, TestContext } from "../trial.ts";
import { deleteObject, getObject, isCreatedByRun } from "./hook-object.ts";

/** Deletes the next hook that is to go, and waits for that as Helm does. One that cannot go does not keep the rest. */
export async function deleteNextHook(
  test: TestContext,
  status: HelmTestStatus,
  at: Extract<HelmTestProgress, { stage: "cleaning" }>,
): Promise<Transition> {
  const [index, ...left] = at.left;
  if (index === undefined) return { status: { ...status, progress: undefined } };
  const onward: HelmTestStatus = { ...status, progress: { stage: "cleaning", left } };
  try {
    const lingers = await deleteHook(test, status, index);
    // Whoever stopped the run, or has upgraded the release, should not wait out a Pod's grace period.
    if (!lingers || test.run.stop || status.trouble) return { status: onward };
    const now = test.context.now();
    const { since = now } = at;
    const deadline = since + test.timeout;
    if (now < deadline)
      return { status: { ...status, progress: { ...at, since } }, wakeAt: nextLook(since, now, deadline) };
    const label = hookLabel(hookAt(status, index));
    throw new CannotTest(`${label} is still there ${formatDuration(test.timeout)} after its deletion`);
  } catch (error) {
    const trouble = testErrorOf(error);
    return { status: { ...onward, trouble: status.trouble ?? trouble } };
  }
}

/** Deletes what a step that lost its write made after the clean-up had passed. */
export async function sweep(test: TestContext, { hooks = [] }: HelmTestStatus): Promise<void> {
  const toGo = hooksToDelete(hooks);
  for (const [index, hook] of hooks.entries()) {
    if (hook.phase === undefined) continue;
    try {
      const object = await getObject(test, hook);
      if (object && isCreatedByRun(test, index, object) && (toGo.includes(index) || object.metadata.uid !== hook.uid))
        await deleteObject(test, hook, object.metadata.uid);
    } catch (error) {
      test.context.log.warn("a test hook could not be swept", { error: testErrorOf(error).message });
    }
  }
}

/** Whether it is still there. It goes by the mark, since a stop may come before the object's UID was stored. */
async function deleteHook(test: TestContext, status: HelmTestStatus, index: number): Promise<boolean> {
  const hook = hookAt(status, index);
  const object = await getObject(test, hook);
  if (!object || !isCreatedByRun(test, index, object)) return false;
  if (object.metadata.deletionTimestamp !== undefined) return true;
  await deleteObject(test, hook, object.metadata.uid);
  return isCreatedByRun(test, index, await getObject(test, hook));
}
