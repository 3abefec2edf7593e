import type { Cluster } from "../../shared/cluster/cluster.ts";
import { timestamp, type Instant } from "../../shared/units/time.ts";
import { uncordon } from "./cordon.ts";
import { changeLease, readLease, UNLOCKED, type Lease } from "./lease.ts";

/** A drill reads the pause before each thing that it does, so this takes effect at once. An earlier reason stands. */
export function pause(cluster: Cluster, reason: string, now: Instant): Promise<Lease> {
  return changeLease(cluster, now, ({ paused }) => (paused === undefined ? { paused: reason } : undefined));
}

interface Resumed {
  readonly before: Lease;
  readonly after: Lease;
  /** Whether the holder's node still had its cordon. */
  readonly uncordoned: boolean;
}

/** Lifts the pause, and releases the lock of a drill that has ended. `unlock` releases any drill's. */
export async function resume(
  cluster: Cluster,
  { unlock }: { readonly unlock: boolean },
  now: Instant,
): Promise<Resumed> {
  const before = await readLease(cluster);
  const { holder, holderEnded, victim: name, victimUid: uid, paused } = before;
  const releases = holder !== undefined && (unlock || holderEnded !== undefined);
  if (!releases && paused === undefined) return { before, after: before, uncordoned: false };

  // The cordon first: once the lock is free, nothing says which node it was.
  const uncordoned =
    releases && name !== undefined && uid !== undefined && (await uncordon(cluster, { name, uid }, holder));
  const after = await changeLease(cluster, now, (lease) => ({
    // A pause that has come since is one that this person has not seen.
    ...(lease.paused === paused && { paused: null }),
    ...(releases && lease.holder === holder && { ...UNLOCKED, coolingSince: timestamp(now) }),
  }));
  return { before, after, uncordoned };
}
