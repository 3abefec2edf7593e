import { digest } from "../../../shared/digest.ts";
import type { Context, Wanted } from "../../../shared/engine/reconciler.ts";
import type { Stored } from "../../../shared/engine/records.ts";
import { helmTestKind, type HelmTest } from "../../../shared/kinds/helm-test/kind.ts";
import type { HelmTestSpec } from "../../../shared/kinds/helm-test/spec.ts";
import { anyHookRan } from "../../../shared/kinds/helm-test/status.ts";
import { runId, type RunId } from "../../../shared/kinds/run-id.ts";
import { isVerdict, type NewRun, type ObjectIdentity, type Owner } from "../../../shared/kinds/run.ts";
import { HOUR, MINUTE, timestamp, type Instant } from "../../../shared/units/time.ts";
import { RECORD_LIFETIME, TURNS, type Turn } from "../records.ts";
import { NO_FAILURES } from "../rules/flux.ts";
import type { Wishes } from "./wishes.ts";

const LONGEST_RETRY_WAIT = 6 * HOUR;

/** A deployed revision that is to be tested. */
export interface Candidate {
  readonly cluster: string;
  readonly namespace: string;
  /** Its record's name. */
  readonly key: string;
  /** Tells this revision from any other. */
  readonly subject: string;
  readonly spec: HelmTestSpec & { readonly revision: number };
  readonly source: ObjectIdentity;
  readonly owner: Owner;
  readonly wishes: Wishes;
  /** The run and the result that its HelmRelease shows, if it has one. */
  readonly shown?: { readonly run?: string; readonly result?: string };
}

/** Starts the test that is due, if one is. A release that is tested, and shows it, costs no read and no write. */
export async function* tend(
  candidate: Candidate,
  stored: Stored<Turn> | undefined,
  context: Context,
): AsyncIterable<Wanted<HelmTestSpec>> {
  const now = context.now();
  const { shown } = candidate;
  let turn = stored?.value.subject === candidate.subject ? stored.value : newTurn(candidate, now, "a new revision");
  const id = idOf(candidate, turn);

  const inDoubt = !turn.verdict || (shown !== undefined && (shown.run !== id || shown.result !== turn.verdict));
  const run = inDoubt ? await context.runs.get(helmTestKind, id) : undefined;
  if (run && !isVerdict(run.status.phase)) return;
  if (run && shown && (shown.run !== id || shown.result !== run.status.phase)) yield { action: "poke", id };
  const missing = inDoubt && !run;
  if (!missing) turn = following(candidate, turn, run, now);

  // The record comes first. Until its run is seen to end, every look starts that run if it is not there.
  if (turn !== stored?.value || now - turn.writtenAt > RECORD_LIFETIME / 3) {
    const key = { group: candidate.cluster, name: candidate.key };
    const condition = { expected: stored?.revision, expireAt: now + RECORD_LIFETIME };
    if (!(await context.records.put(TURNS, key, { ...turn, writtenAt: now }, condition))) return;
  }
  if (missing || idOf(candidate, turn) !== id) yield { action: "start", run: runFor(candidate, turn) };
}

/** The turn after one whose run has ended. `run` is absent if the turn already has its verdict. */
function following(candidate: Candidate, turn: Turn, run: HelmTest | undefined, now: Instant): Turn {
  const { request, nextAfter } = candidate.wishes;
  const { failures = 0, installFailures = 0, upgradeFailures = 0, phase } = run?.status ?? {};
  const counters = run ? { failures, installFailures, upgradeFailures } : turn.counters;
  if (request !== turn.request) return { ...newTurn(candidate, now, "a request", turn.occasion), counters };
  const due = nextAfter?.(turn.since) ?? Infinity;
  if (due <= now) return { ...newTurn(candidate, now, `its schedule for ${timestamp(due)}`), counters };

  if (!run || turn.verdict || !isVerdict(phase)) return turn;
  const untested = phase !== "Successful" && !anyHookRan(run.status) && run.stop?.cause !== "user";
  if (!untested) return { ...turn, verdict: phase, counters };
  const retryAt = (run.endedAt ?? now) + Math.min(MINUTE * 2 ** turn.retries, LONGEST_RETRY_WAIT);
  return now < retryAt ? turn : { ...turn, retries: turn.retries + 1, counters };
}

/** A request's occasion follows from the one before it, so that a value may be used a second time. */
function newTurn({ subject, spec, wishes }: Candidate, now: Instant, cause: string, after = ""): Turn {
  const occasion = `v${spec.revision}-${digest([subject, cause, after], 10)}`;
  return { subject, request: wishes.request, cause, occasion, retries: 0, since: now, writtenAt: now };
}

function idOf({ cluster, namespace, spec }: Candidate, { occasion, retries }: Turn): RunId {
  const key = { cluster, namespace, kind: helmTestKind.name, name: spec.release };
  return runId({ ...key, occasion: retries === 0 ? occasion : `${occasion}-retry${retries}` });
}

function runFor(candidate: Candidate, turn: Turn): NewRun<HelmTestSpec> {
  const { spec, source, owner, wishes } = candidate;
  const [theirs, ours] = [spec.flux?.counters ?? NO_FAILURES, turn.counters ?? NO_FAILURES];
  const flux = spec.flux && { ...spec.flux, counters: ours.failures > theirs.failures ? ours : theirs };
  return {
    id: idOf(candidate, turn),
    spec: { ...spec, keepGoing: wishes.keepGoing, flux },
    startedBy: `${owner.kind} ${owner.namespace ?? ""}/${owner.name}: ${turn.cause}`,
    source,
    owner,
    revision: String(spec.revision),
  };
}
