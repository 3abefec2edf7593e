import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../errors.ts";
import { keyOf } from "../kinds/run-id.ts";
import { isVerdict, stoppedStatus, type NewRun, type Run, type RunStatus } from "../kinds/run.ts";
import { truncate } from "../text.ts";
import { DAY, earliest, MINUTE, SECOND, type Instant } from "../units/time.ts";
import { busEvent } from "./events.ts";
import { hasEnded, type Item, type OutboxEntry } from "./item.ts";
import type { Engine } from "./platform.ts";
import type { Step } from "./reconciler.ts";
import { backOff } from "./strikes.ts";

const MAX_CHILDREN = 200;
/** A child's poke can end in the dead-letter queue, and no tick would then know that the parent is due. */
const CHILD_POLL_INTERVAL = 15 * MINUTE;
const MAX_FAULT_CHARS = 1000;

/** The item after a step, under a fresh revision. Whatever the outbox still held is carried over. */
export function advance(engine: Engine, item: Item, step: Step<RunStatus>): Item {
  const now = engine.now();
  const revision = engine.newRevision();
  const status = enforceFinalVerdict(item.run, step.status);
  const ending = isVerdict(status.phase) && !hasEnded(item.run);
  const endedAt = ending ? now : item.run.endedAt;
  const run: Run = { ...item.run, status, endedAt, fault: item.unmirrored && item.run.fault };

  const starts = (step.start ?? []).filter(({ id }) => !item.children?.includes(id));
  for (const child of starts) checkDeclared(engine, child);
  const children = [...(item.children ?? []), ...starts.map(({ id }) => id)].slice(-MAX_CHILDREN);
  const events = [...(step.events ?? []), ...(ending ? [{ type: status.phase, message: status.message ?? "" }] : [])];

  return {
    run,
    revision,
    writtenAt: now,
    wakeAt: step.wakeAt ?? (children.length > 0 && endedAt === undefined ? now + CHILD_POLL_INTERVAL : undefined),
    unmirrored: item.unmirrored && nextMirrorRetry(item.unmirrored.since, now),
    children: children.length > 0 ? children : undefined,
    outbox: [
      ...item.outbox,
      ...events.map((event, index): OutboxEntry => ({
        action: "publish",
        event: busEvent(run, event, now, [revision, index]),
      })),
      ...starts.map((child): OutboxEntry => ({ action: "start", run: child })),
      ...(step.stop ?? []).map(({ id, stop }): OutboxEntry => ({ action: "stop", id, stop })),
      ...(ending ? notifyParentAndChildren(run, children) : []),
    ],
    expireAt: endedAt === undefined ? undefined : (step.expireAt ?? endedAt + engine.config.retentionDays * DAY),
  };
}

/** The item after a step that threw: the same run, with the fault on it and a later wake. */
export function recordFailure(engine: Engine, item: Item, error: unknown): Item {
  const now = engine.now();
  const strikes = (item.strikes ?? 0) + 1;
  const comingWake = item.wakeAt !== undefined && item.wakeAt > now ? item.wakeAt : undefined;
  return {
    ...item,
    run: withFault(item.run, error),
    revision: engine.newRevision(),
    writtenAt: now,
    wakeAt: earliest([comingWake, now + backOff(strikes)]),
    unmirrored: item.unmirrored && nextMirrorRetry(item.unmirrored.since, now),
    unseen: undefined,
    strikes,
  };
}

export function withFault(run: Run, error: unknown): Run {
  return { ...run, fault: truncate(messageOf(error), MAX_FAULT_CHARS) };
}

/** A mirror is tried again after as long as it has been failing, within bounds. */
export function nextMirrorRetry(since: Instant, now: Instant): Item["unmirrored"] {
  return { since, retryAt: now + Math.min(Math.max(now - since, 2 * SECOND), 15 * MINUTE) };
}

/** A wake that only moves later is no change: a polling run asks for "now plus a while" every time. */
export function changesNothing(before: Item, after: Item): boolean {
  return (
    after.outbox.length === before.outbox.length &&
    before.strikes === undefined &&
    after.run.stop === before.run.stop &&
    (after.wakeAt ?? Infinity) >= (before.wakeAt ?? Infinity) &&
    sameJson(before.run.status, after.run.status)
  );
}

/** Whether they would be stored alike: neither the order of keys nor an `undefined` counts. */
export function sameJson(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}

/** Whatever a reconciler returns, a verdict is final and a stopped run does not pass. */
function enforceFinalVerdict(run: Run, status: RunStatus): RunStatus {
  if (hasEnded(run)) return status.phase === run.status.phase ? status : run.status;
  return run.stop && status.phase === "Successful" ? { ...status, ...stoppedStatus(run.stop) } : status;
}

/** A run that ends tells its parent, and takes its children with it. */
function notifyParentAndChildren(run: Run, children: NonNullable<Item["children"]>): OutboxEntry[] {
  const stop = { cause: "parent", message: `stopped because its parent ${run.id} ended` } as const;
  const stops = children.map((id): OutboxEntry => ({ action: "stop", id, stop }));
  return run.parent ? [...stops, { action: "poke", id: run.parent }] : stops;
}

/** Deployed, the function would lack the rights. Saying so everywhere finds the mistake on a laptop. */
function checkDeclared({ definition }: Engine, child: NewRun): void {
  const { kind } = keyOf(child.id);
  if (!definition.starts?.some(({ name }) => name === kind)) {
    throw new Error(`the definition of ${definition.name} does not say that it starts a ${kind}`);
  }
}
