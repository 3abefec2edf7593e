import { truncate } from "../../shared/base/text.ts";
import { timestamp } from "../../shared/base/time.ts";
import { RELEASE_TALLIES, tally, type ReleaseFigures } from "../../shared/controller/tallies.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { MAX_CAUGHT } from "../../shared/kinds/report.ts";
import { isVerdict, keyOf, reasonOf } from "../../shared/kinds/run.ts";
import type { Verification } from "../../shared/kinds/verification/kind.ts";

const RESULTS = { Successful: "passed", Failed: "caught", Inconclusive: "inconclusive", Error: "error" } as const;

/** Counts a Verification that has its verdict, for `podless report`. It is safe to repeat. */
export async function tallyVerification(run: Verification, { records }: Context): Promise<void> {
  const { id, endedAt, revision, status } = run;
  if (endedAt === undefined || !isVerdict(status.phase)) return;
  // A failure for lack of data has caught nothing.
  const result = run.noData && status.phase === "Failed" ? RESULTS.Inconclusive : RESULTS[status.phase];
  const rollback = status.rollback?.outcome;
  const name = run.owner?.name ?? keyOf(id).name;
  const reason = truncate(reasonOf(run) ?? "", 300);
  const caught = result === "caught" ? [{ id, at: timestamp(endedAt), name, revision, reason, rollback }] : [];
  await tally(records, RELEASE_TALLIES, run, (before: ReleaseFigures = { latestCaught: [] }) => ({
    ...before,
    verified: (before.verified ?? 0) + 1,
    [result]: (before[result] ?? 0) + 1,
    rolledBack: (before.rolledBack ?? 0) + Number(rollback === "RolledBack"),
    latestCaught: [...before.latestCaught, ...caught].slice(-MAX_CAUGHT),
  }));
}
