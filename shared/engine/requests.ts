import { Conflict, retryOnConflict } from "../base/retry.ts";
import type { Kind } from "../kinds/kind.ts";
import { keyOf, type NewRun, type Run, type RunId, type Stop, type Subject } from "../kinds/run.ts";
import { checkStorable, hasEnded, sameJson, type Item } from "./item.ts";
import type { RunClient } from "./ports.ts";

// What the API, a parent or `discover` may do to a run. Each request writes first and pokes afterwards, and is safe to
// repeat. If the poke is lost the run stays `unseen`, and therefore due, so the next tick wakes it.

/** A stop competes with every step of its run, and a user is waiting for it, so it tries harder than a step does. */
const MAX_CONFLICT_ATTEMPTS = 10;

/** Creates a run, and returns it. If the id is taken, it returns the existing run. */
export async function startRun(
  runClient: RunClient,
  kind: Kind,
  newRun: NewRun,
  parent?: RunId,
): Promise<{ run: Run; created: boolean }> {
  // Reading first, because a write that fails its condition is paid for, and a resync would make one each minute.
  let item = await runClient.store.read(newRun.id);
  let created = false;
  if (!item) {
    const now = runClient.now();
    const run = { ...newRun, parent, subject: subjectOf(kind, newRun), status: kind.pending, createdAt: now };
    const fresh: Item = { run, revision: runClient.newRevision(), writtenAt: now, unseen: true, outbox: [] };
    checkStorable(fresh);
    created = await runClient.store.write(fresh, undefined);
    item = created ? fresh : await runClient.store.read(newRun.id);
    if (!item) throw new Error(`${newRun.id} was there and is gone`);
  }
  if (item.unseen) await poke(runClient, newRun.id);
  return { run: item.run, created };
}

function subjectOf(kind: Kind, { spec }: NewRun): Subject | undefined {
  const subject = kind.subject?.(spec);
  return subject && Object.values(subject).some(Boolean) ? subject : undefined;
}

/** Asks a run to stop, and returns it. A run that has ended, or was already stopped, is left as it is. */
export function stopRun(runClient: RunClient, id: RunId, stop: Stop): Promise<Run | undefined> {
  return change(runClient, id, (run) => (run.stop || hasEnded(run) ? undefined : { ...run, stop }));
}

export function updateRunSpec(runClient: RunClient, id: RunId, spec: unknown): Promise<Run | undefined> {
  return change(runClient, id, (run) => (sameJson(run.spec, spec) ? undefined : { ...run, spec }));
}

export function poke({ workQueue }: RunClient, id: RunId): Promise<void> {
  return workQueue.send(keyOf(id).kind, { type: "poke", id });
}

/** Changes a run under a new revision. A step under way then loses its write, so it cannot pass a stopped run. */
function change(runClient: RunClient, id: RunId, edit: (run: Run) => Run | undefined): Promise<Run | undefined> {
  return retryOnConflict(async () => {
    const item = await runClient.store.read(id);
    if (!item) return undefined;
    const run = edit(item.run);
    if (run) {
      const next = { ...item, run, revision: runClient.newRevision(), writtenAt: runClient.now(), unseen: true };
      if (run.spec !== item.run.spec) checkStorable(next);
      if (!(await runClient.store.write(next, item.revision))) return new Conflict(`${id} keeps changing`);
    }
    if (run ?? item.unseen) await runClient.workQueue.send(keyOf(id).kind, { type: "poke", id, urgent: true });
    return run ?? item.run;
  }, MAX_CONFLICT_ATTEMPTS);
}
