import type { RunId } from "../kinds/run-id.ts";
import { isVerdict, type NewRun, type Run, type Stop } from "../kinds/run.ts";
import { earliest, type Instant } from "../units/time.ts";
import type { BusEvent } from "./ports.ts";

/** A run with the engine's bookkeeping: what the store holds. */
export interface Item {
  readonly run: Run;
  /** Random, and new whenever the run changes. Only a wake that carries it is heeded. */
  readonly revision: string;
  readonly writtenAt: Instant;
  /** When the reconciler wants its next step. */
  readonly wakeAt?: Instant;
  /** The run was started, stopped or amended, and no step has seen that yet. */
  readonly unseen?: boolean;
  /** Steps in a row that threw, or that died with their function. */
  readonly strikes?: number;
  /** Present while the mirror is failing. */
  readonly unmirrored?: { readonly since: Instant; readonly retryAt: Instant };
  /** The children that it has started, so that none outlives it. */
  readonly children?: readonly RunId[];
  /** Stored with the step that decided on them, and sent afterwards. */
  readonly outbox: readonly OutboxEntry[];
  readonly expireAt?: Instant;
}

export type OutboxEntry =
  | { readonly action: "publish"; readonly event: BusEvent }
  | { readonly action: "start"; readonly run: NewRun }
  | { readonly action: "stop"; readonly id: RunId; readonly stop: Stop }
  | { readonly action: "poke"; readonly id: RunId };

export function hasEnded(run: Run): boolean {
  return isVerdict(run.status.phase);
}

/** When the item's one wake is for. */
export function dueAt({ run, unseen, writtenAt, wakeAt, unmirrored }: Item): Instant | undefined {
  if (unseen) return writtenAt;
  return earliest([wakeAt, unmirrored?.retryAt, hasEnded(run) || run.stop ? undefined : run.deadline]);
}

/** From when a tick may wake it. An outbox is due at once, whenever the next step is. */
export function needsAttentionAt(item: Item): Instant | undefined {
  return earliest([dueAt(item), item.outbox.length > 0 ? item.writtenAt : undefined]);
}

/** Ended, with nothing left to send or do. Only then does it leave the due index, and only then may it expire. */
export function isSettled(item: Item): boolean {
  return hasEnded(item.run) && needsAttentionAt(item) === undefined;
}

/** A later release wrote this item. Rewriting it could lose what we do not understand. */
export class NewerFormat extends Error {
  override readonly name = "NewerFormat";
}

/** DynamoDB holds 400 KB. The rest is room for a fault, a stop and the last events. */
const MAX_ITEM_BYTES = 340_000;

/** Refuses what could not be stored, or would come back changed: JSON has no NaN. */
export function checkStorable(item: Item): void {
  const text = JSON.stringify(item, (key, value: unknown) => {
    if (typeof value === "number" && !Number.isFinite(value))
      throw new Error(`"${key}" is ${value}, which cannot be stored`);
    return value;
  });
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_ITEM_BYTES)
    throw new Error(`the run would take ${bytes} bytes, and the limit is ${MAX_ITEM_BYTES}`);
}
