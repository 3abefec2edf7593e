import { messageOf } from "../base/errors.ts";
import { HOUR, MINUTE, timestamp, type Instant } from "../base/time.ts";
import type { Engine, Records, RecordType } from "../engine/ports.ts";

/** One for each tick that a function has handled. The name starts with the time, so a write needs no read first. */
export const HEARTBEATS: RecordType<{ readonly kind: string; readonly at: Instant }> = { name: "heartbeat" };

const GROUP = "ticks";

/** Scheduler may be a minute late, so two ticks can be two minutes apart. A longer silence means that they stopped. */
export const MAX_TICK_GAP = 3 * MINUTE;

/** Notes that a tick has arrived: as a metric for the alarm, and as a record for `doctor` and `status`. */
export async function recordHeartbeat({ reconciler, records, meter, log, now }: Engine): Promise<void> {
  const [kind, at] = [reconciler.kind.name, now()];
  meter("Ticks", 1);
  const key = { group: GROUP, name: `${timestamp(at)}/${kind}` };
  await records
    .put(HEARTBEATS, key, { kind, at }, { expected: undefined, expireAt: at + HOUR })
    .catch((error: unknown) => log.warn("the heartbeat was not stored", { error: messageOf(error) }));
}

/** The kinds whose functions have had no tick for longer than `MAX_TICK_GAP`. */
export async function kindsWithoutTicks(records: Records, kinds: readonly string[], now: Instant): Promise<string[]> {
  const ticking = new Set<string>();
  for await (const { value } of records.list(HEARTBEATS, GROUP, timestamp(now - MAX_TICK_GAP))) ticking.add(value.kind);
  return kinds.filter((kind) => !ticking.has(kind));
}
