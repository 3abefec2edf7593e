import type { HelmTestStatus, Progress } from "../../../shared/kinds/helm-test/status.ts";
import { formatDuration } from "../../../shared/units/duration.ts";
import { CannotTest, troubleOf } from "../rules/cannot-test.ts";
import { doomed, hookAt, nextLook } from "../rules/course.ts";
import { hookLabel } from "../rules/outcome.ts";
import type { Move, Trial } from "../trial.ts";
import { deleteObject, getObject, isOurs } from "./hook-object.ts";

/** Deletes the next hook that is to go, and waits for that as Helm does. One that cannot go does not keep the rest. */
export async function cleanUp(
  trial: Trial,
  status: HelmTestStatus,
  at: Extract<Progress, { stage: "cleaning" }>,
): Promise<Move> {
  const [index, ...left] = at.left;
  if (index === undefined) return { status: { ...status, progress: undefined } };
  const onward: HelmTestStatus = { ...status, progress: { stage: "cleaning", left } };
  try {
    const lingers = await remove(trial, status, index);
    // Whoever stopped the run, or has upgraded the release, should not wait out a Pod's grace period.
    if (!lingers || trial.run.stop || status.trouble) return { status: onward };
    const now = trial.context.now();
    const { since = now } = at;
    const deadline = since + trial.timeout;
    if (now < deadline)
      return { status: { ...status, progress: { ...at, since } }, wakeAt: nextLook(since, now, deadline) };
    const label = hookLabel(hookAt(status, index));
    throw new CannotTest(`${label} is still there ${formatDuration(trial.timeout)} after its deletion`);
  } catch (error) {
    const trouble = troubleOf(error);
    return { status: { ...onward, trouble: status.trouble ?? trouble } };
  }
}

/** Deletes what a step that lost its write made after the clean-up had passed. */
export async function sweep(trial: Trial, { hooks = [] }: HelmTestStatus): Promise<void> {
  const toGo = doomed(hooks);
  for (const [index, hook] of hooks.entries()) {
    if (hook.phase === undefined) continue;
    try {
      const object = await getObject(trial, hook);
      if (object && isOurs(trial, index, object) && (toGo.includes(index) || object.metadata.uid !== hook.uid))
        await deleteObject(trial, hook, object.metadata.uid);
    } catch (error) {
      trial.context.log.warn("a test hook could not be swept", { error: troubleOf(error).message });
    }
  }
}

/** Whether it is still there. It goes by the mark, since a stop may come before the object's UID was stored. */
async function remove(trial: Trial, status: HelmTestStatus, index: number): Promise<boolean> {
  const hook = hookAt(status, index);
  const object = await getObject(trial, hook);
  if (!object || !isOurs(trial, index, object)) return false;
  if (object.metadata.deletionTimestamp !== undefined) return true;
  await deleteObject(trial, hook, object.metadata.uid);
  return isOurs(trial, index, await getObject(trial, hook));
}
