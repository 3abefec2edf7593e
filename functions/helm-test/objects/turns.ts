import { digest } from "../../../shared/digest.ts";
import type { Context, RunRequest } from "../../../shared/engine/reconciler.ts";
import type { Stored } from "../../../shared/engine/records.ts";
import { helmTestKind, type HelmTest } from "../../../shared/kinds/helm-test/kind.ts";
import type { HelmTestSpec } from "../../../shared/kinds/helm-test/spec.ts";
import { anyHookRan } from "../../../shared/kinds/helm-test/status.ts";
import { runId, type RunId } from "../../../shared/kinds/run-id.ts";
import { isVerdict, type NewRun, type ObjectReference, type Owner } from "../../../shared/kinds/run.ts";
import { HOUR, MINUTE, timestamp, type Instant } from "../../../shared/units/time.ts";
import { RECORD_LIFETIME, TEST_RECORDS, type TestRecord } from "../records.ts";
import { NO_FAILURES } from "../rules/flux.ts";
import type { TestSettings } from "./wishes.ts";

const MAX_RETRY_DELAY = 6 * HOUR;

/** A deployed revision that is to be tested. */
export interface ReleaseCandidate {
  readonly cluster: string;
  readonly namespace: string;
  /** Its record's name. */
  readonly key: string;
  /** Tells this revision from any other. */
  readonly subject: string;
  readonly spec: HelmTestSpec & { readonly revision: number };
  readonly source: ObjectReference;
  readonly owner: Owner;
  readonly settings: TestSettings;
  /** The run and the result that its HelmRelease shows, if it has one. */
  readonly shown?: { readonly run?: string; readonly result?: string };
}

/** Starts the test that is due, if one is. A release that is tested, and shows it, costs no read and no write. */
export async function* startIfDue(
  candidate: ReleaseCandidate,
  stored: Stored<TestRecord> | undefined,
  context: Context,
): AsyncIterable<RunRequest<HelmTestSpec>> {
  const now = context.now();
  const { shown } = candidate;
  let record = stored?.value.subject === candidate.subject ? stored.value : newRecord(candidate, now, "a new revision");
  const id = idOf(candidate, record);

  const inDoubt = !record.verdict || (shown !== undefined && (shown.run !== id || shown.result !== record.verdict));
  const run = inDoubt ? await context.runs.get(helmTestKind, id) : undefined;
  if (run && !isVerdict(run.status.phase)) return;
  if (run && shown && (shown.run !== id || shown.result !== run.status.phase)) yield { action: "poke", id };
  const missing = inDoubt && !run;
  if (!missing) record = nextRecord(candidate, record, run, now);

  // The record comes first. Until its run is seen to end, every look starts that run if it is not there.
  if (record !== stored?.value || now - record.writtenAt > RECORD_LIFETIME / 3) {
    const key = { group: candidate.cluster, name: candidate.key };
    const condition = { expected: stored?.revision, expireAt: now + RECORD_LIFETIME };
    if (!(await context.records.put(TEST_RECORDS, key, { ...record, writtenAt: now }, condition))) return;
  }
  if (missing || idOf(candidate, record) !== id) yield { action: "start", run: runFor(candidate, record) };
}

/** The turn after one whose run has ended. `run` is absent if the turn already has its verdict. */
function nextRecord(candidate: ReleaseCandidate, record: TestRecord, run: HelmTest | undefined, now: Instant): TestRecord {
  const { request, nextAfter } = candidate.settings;
  const { failures = 0, installFailures = 0, upgradeFailures = 0, phase } = run?.status ?? {};
  const counters = run ? { failures, installFailures, upgradeFailures } : record.counters;
  if (request !== record.request) return { ...newRecord(candidate, now, "a request", record.occasion), counters };
  const due = nextAfter?.(record.since) ?? Infinity;
  if (due <= now) return { ...newRecord(candidate, now, `its schedule for ${timestamp(due)}`), counters };

  if (!run || record.verdict || !isVerdict(phase)) return record;
  const untested = phase !== "Successful" && !anyHookRan(run.status) && run.stop?.cause !== "user";
  if (!untested) return { ...record, verdict: phase, counters };
  const retryAt = (run.endedAt ?? now) + Math.min(MINUTE * 2 ** record.retries, MAX_RETRY_DELAY);
  return now < retryAt ? record : { ...record, retries: record.retries + 1, counters };
}

/** A request's occasion follows from the one before it, so that a value may be used a second time. */
function newRecord({ subject, spec, settings }: ReleaseCandidate, now: Instant, cause: string, after = ""): TestRecord {
  const occasion = `v${spec.revision}-${digest([subject, cause, after], 10)}`;
  return { subject, request: settings.request, cause, occasion, retries: 0, since: now, writtenAt: now };
}

function idOf({ cluster, namespace, spec }: ReleaseCandidate, { occasion, retries }: TestRecord): RunId {
  const key = { cluster, namespace, kind: helmTestKind.name, name: spec.release };
  return runId({ ...key, occasion: retries === 0 ? occasion : `${occasion}-retry${retries}` });
}

function runFor(candidate: ReleaseCandidate, record: TestRecord): NewRun<HelmTestSpec> {
  const { spec, source, owner, settings } = candidate;
  const [theirs, ours] = [spec.flux?.counters ?? NO_FAILURES, record.counters ?? NO_FAILURES];
  const flux = spec.flux && { ...spec.flux, counters: ours.failures > theirs.failures ? ours : theirs };
  return {
    id: idOf(candidate, record),
    spec: { ...spec, keepGoing: settings.keepGoing, flux },
    startedBy: `${owner.kind} ${owner.namespace ?? ""}/${owner.name}: ${record.cause}`,
    source,
    owner,
    revision: String(spec.revision),
  };
}
