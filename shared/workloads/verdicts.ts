// Which revisions have passed and which have failed. Verifications write this, and a rollback chooses by it.

import { Conflict, retryOnConflict } from "../base/retry.ts";
import { DAY, type Instant } from "../base/time.ts";
import { sameJson } from "../engine/item.ts";
import type { RecordKey, Records, RecordType } from "../engine/ports.ts";
import type { WorkloadReference } from "../kubernetes/workloads.ts";

const MAX_VERDICTS = 100;
/** A workload that has not been released for this long is most likely gone. */
const RETENTION = 730 * DAY;

export interface RevisionVerdict {
  readonly identity: string;
  /** Which Verification of which workload. One release may hold several, and each can fail it. */
  readonly by: string;
  readonly passed: boolean;
  /** When that Verification began. */
  readonly at: Instant;
}

/** One record for each workload, release or Application, with the newest verdict first. */
export const REVISION_VERDICTS: RecordType<readonly RevisionVerdict[]> = { name: "revision-verdicts" };

function keyOf(cluster: string, { type, namespace, name }: WorkloadReference): RecordKey {
  return { group: `${cluster}/${namespace}`, name: `${type}/${name}` };
}

export async function fetchVerdicts(
  records: Records,
  cluster: string,
  subject: WorkloadReference,
): Promise<readonly RevisionVerdict[]> {
  return (await records.get(REVISION_VERDICTS, keyOf(cluster, subject)))?.value ?? [];
}

/** A later verdict of the same Verification replaces an earlier one, as when a broken dependency has been mended. */
export function recordVerdict(
  records: Records,
  cluster: string,
  subject: WorkloadReference,
  verdict: RevisionVerdict,
): Promise<void> {
  const key = keyOf(cluster, subject);
  return retryOnConflict(async () => {
    const stored = await records.get(REVISION_VERDICTS, key);
    const verdicts = [verdict, ...(stored?.value ?? [])]
      .sort((a, b) => b.at - a.at)
      .filter(
        ({ identity, by }, index, all) =>
          all.findIndex((each) => each.identity === identity && each.by === by) === index,
      )
      .slice(0, MAX_VERDICTS);
    if (stored && sameJson(stored.value, verdicts)) return undefined;
    const condition = { expected: stored?.revision, expireAt: verdict.at + RETENTION };
    const written = await records.put(REVISION_VERDICTS, key, verdicts, condition);
    return written ? undefined : new Conflict(`the verdicts of ${key.name} keep changing`);
  });
}
