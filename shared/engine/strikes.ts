import type { RunStatus, Stop } from "../kinds/run.ts";
import { formatDuration } from "../units/duration.ts";
import { MINUTE, SECOND, type Instant } from "../units/time.ts";
import { hasEnded, type Item } from "./item.ts";
import type { Step } from "./reconciler.ts";

/** With the back-off below, about eight minutes of failing. */
const FAILURES_BEFORE_STOP = 8;
/** Another hour, in which even cleaning up has failed. */
const FAILURES_BEFORE_ABANDON = 20;

export function backOff(strikes: number): number {
  return Math.min(2 ** strikes * SECOND, 5 * MINUTE);
}

/** The item as its next step must see it: stopped, if its time is up or its steps keep failing. */
export function withDueStop(item: Item, now: Instant): Item {
  const stop = item.run.stop || hasEnded(item.run) ? undefined : dueStop(item, now);
  return stop ? { ...item, run: { ...item.run, stop } } : item;
}

function dueStop({ run, strikes = 0 }: Item, now: Instant): Stop | undefined {
  if (run.deadline !== undefined && run.deadline <= now) {
    const lastFault = run.fault ? `; its last step had failed: ${run.fault}` : "";
    return { cause: "timeout", message: `timed out after ${formatDuration(run.deadline - run.createdAt)}${lastFault}` };
  }
  return strikes >= FAILURES_BEFORE_STOP
    ? { cause: "fault", message: `its steps keep failing: ${causeOf(run.fault)}` }
    : undefined;
}

/** The step that the engine takes in the reconciler's place, once there is no hope of the reconciler taking one. */
export function abandon({ run, strikes = 0 }: Item): Step<RunStatus> | undefined {
  if (strikes < FAILURES_BEFORE_ABANDON) return undefined;
  if (hasEnded(run)) return { status: run.status };
  return { status: { ...run.status, phase: "Error", message: `abandoned without cleaning up: ${causeOf(run.fault)}` } };
}

function causeOf(fault: string | undefined): string {
  return fault ?? "they end the function before it can say why";
}
