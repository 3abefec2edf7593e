import { Conflict, retryOnConflict } from "../../shared/base/retry.ts";
import { HOUR, type Instant } from "../../shared/base/time.ts";
import type { RecordType } from "../../shared/engine/ports.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import type { RunId } from "../../shared/kinds/run.ts";

interface RecentRollback {
  /** That of the bad revision. */
  readonly identity: string;
  readonly run: RunId;
  readonly at: Instant;
}

/** One record for each cluster, with the rollbacks of its last hour. */
export const RECENT_ROLLBACKS: RecordType<readonly RecentRollback[]> = { name: "recent-rollbacks" };

/** Two workloads of one release may fail together. Within this time they are one rollback, and count once. */
const SAME_ROLLBACK_WITHIN = HOUR / 30;

/** Takes one of the hour's rollbacks, and says whether there was one left. Taking it again changes nothing. */
export function acquireSlot(
  { records, now }: Pick<Context, "records" | "now">,
  cluster: string,
  wanted: Omit<RecentRollback, "at">,
  maxPerHour: number,
): Promise<boolean> {
  const key = { group: cluster, name: "last-hour" };
  return retryOnConflict(async () => {
    const stored = await records.get(RECENT_ROLLBACKS, key);
    const recent = (stored?.value ?? []).filter(({ at }) => now() - at < HOUR);
    const isSame = ({ identity, run, at }: RecentRollback): boolean =>
      run === wanted.run || (identity === wanted.identity && now() - at < SAME_ROLLBACK_WITHIN);
    if (recent.some(isSame)) return true;
    if (recent.length >= maxPerHour) return false;
    const written = await records.put(RECENT_ROLLBACKS, key, [...recent, { ...wanted, at: now() }], {
      expected: stored?.revision,
    });
    return written ? true : new Conflict("the hour's rollbacks keep changing");
  });
}
