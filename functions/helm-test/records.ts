import { DAY, type Instant } from "../../shared/base/time.ts";
import type { RecordType } from "../../shared/engine/ports.ts";
import type { Counters } from "../../shared/kinds/helm-test/status.ts";
import type { RunId, Verdict } from "../../shared/kinds/run.ts";

/** A record that is not written for this long belongs to a release that is gone. */
export const RECORD_LIFETIME = 90 * DAY;

/** The run that may test a release. It is free again once that run has ended, so nothing has to release it. */
export const RELEASE_LOCKS: RecordType<{ readonly holder: RunId }> = { name: "helm-lock" };

/** The latest test that discovery started for each release. It outlives the run, so a revision is tested only once. */
export const TEST_RECORDS: RecordType<TestRecord> = { name: "helm-turn" };

export interface TestRecord {
  /** Identifies the revision, even across an uninstall. */
  readonly subject: string;
  /** A digest of the request annotation's value. */
  readonly request: string;
  /** What asked for this test, in words. */
  readonly cause: string;
  readonly occasion: string;
  /** How many runs before this one ended before any hook had run. */
  readonly retries: number;
  /** The schedule's next time is the first after this. */
  readonly since: Instant;
  /** Present once the run has ended, and is not to be retried. */
  readonly verdict?: Verdict;
  /** As the last run on this revision left them. */
  readonly counters?: Counters;
  readonly writtenAt: Instant;
}
