import type { HelmTestStatus, HookRun, HelmTestProgress, TestError } from "../../../shared/kinds/helm-test/status.ts";
import { SECOND, type Instant } from "../../../shared/units/time.ts";

const MIN_POLL = SECOND / 20;
const MAX_PAUSE = 15 * SECOND;

/** Soon at first, since most waits are short, and never much later than a quarter of the wait so far. */
export function nextLook(since: Instant, now: Instant, deadline = Infinity): Instant {
  return Math.min(deadline, now + Math.min(Math.max(Math.round((now - since) / 4), MIN_POLL), MAX_PAUSE));
}

export function hookAt({ hooks = [] }: HelmTestStatus, index: number): HookRun {
  const hook = hooks[index];
  if (!hook) throw new Error(`the run has no hook ${index}`);
  return hook;
}

export function withHook(status: HelmTestStatus, index: number, change: Partial<HookRun>): HelmTestStatus {
  return { ...status, hooks: status.hooks?.with(index, { ...hookAt(status, index), ...change }) };
}

/** The first hook that has not run, or else the clean-up. */
export function nextProgress(hooks: readonly HookRun[], keepGoing = false): HelmTestProgress {
  const next = hooks.findIndex(({ phase }) => phase === undefined);
  const halted = !keepGoing && hooks.some(({ phase }) => phase === "Failed");
  return next === -1 || halted
    ? { stage: "cleaning", left: hooksToDelete(hooks) }
    : { stage: "looking", hook: next, cleared: 0 };
}

/** Goes straight to the clean-up. The first trouble stands. */
export function skipToCleanup(status: HelmTestStatus, trouble?: TestError): HelmTestStatus {
  const troubled = { ...status, trouble: status.trouble ?? trouble };
  if (status.progress?.stage === "cleaning") return troubled;
  const hooks = status.hooks?.map((hook): HookRun =>
    hook.phase === "Running" ? { ...hook, phase: "Unknown", message: undefined } : hook,
  );
  return { ...troubled, hooks, progress: { stage: "cleaning", left: hooksToDelete(hooks ?? []) } };
}

/**
 * The hooks to delete, in Helm's order: backwards after a pass, and otherwise the failed one, then those before it.
 * One that was cut short goes whatever its policy, or it would run on and be in the next run's way.
 */
export function hooksToDelete(hooks: readonly HookRun[]): number[] {
  const where = (test: (hook: HookRun) => boolean): number[] => hooks.flatMap((hook, at) => (test(hook) ? at : []));
  const passed = where(
    ({ phase, deletePolicies }) => phase === "Succeeded" && deletePolicies.includes("hook-succeeded"),
  );
  if (hooks.every(({ phase }) => phase === "Succeeded")) return passed.reverse();
  const others = where(
    ({ phase, deletePolicies }) =>
      phase === "Unknown" || (phase === "Failed" && deletePolicies.includes("hook-failed")),
  );
  return [...others, ...passed];
}
