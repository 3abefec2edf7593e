import type { Kind } from "../kinds/kind.ts";
import { keyOf, type RunId } from "../kinds/run-id.ts";
import type { NewRun, Run, Stop } from "../kinds/run.ts";
import { sameJson } from "./advance.ts";
import { checkStorable, hasEnded, type Item } from "./item.ts";
import type { RunClient } from "./platform.ts";

// What others may do to a run. Each request writes first and pokes afterwards, and is safe to repeat. If the poke is
// lost, the run is `unseen` and therefore due, so a repeat or a tick makes up for it.

const MOST_LOSSES = 10;

/** Gives the stored run, which is an earlier one if the id was taken. */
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
    const run = { ...newRun, parent, status: kind.pending, createdAt: now };
    const fresh: Item = { run, revision: runClient.newRevision(), writtenAt: now, unseen: true, outbox: [] };
    checkStorable(fresh);
    created = await runClient.store.write(fresh, undefined);
    item = created ? fresh : await runClient.store.read(newRun.id);
    if (!item) throw new Error(`${newRun.id} was there and is gone`);
  }
  if (item.unseen) await poke(runClient, newRun.id);
  return { run: item.run, created };
}

/** Gives the run as it now is. One that has ended, or was already stopped, is left as it was. */
export function stopRun(runClient: RunClient, id: RunId, stop: Stop): Promise<Run | undefined> {
  return change(runClient, id, (run) => (run.stop || hasEnded(run) ? undefined : { ...run, stop }));
}

export function updateRunSpec(runClient: RunClient, id: RunId, spec: unknown): Promise<Run | undefined> {
  return change(runClient, id, (run) => (sameJson(run.spec, spec) ? undefined : { ...run, spec }));
}

export function poke({ workQueue }: RunClient, id: RunId): Promise<void> {
  return workQueue.send(keyOf(id).kind, { type: "poke", id });
}

/** The fresh revision makes a step that is under way lose its write, so it cannot pass a run that was just stopped. */
async function change(runClient: RunClient, id: RunId, edit: (run: Run) => Run | undefined): Promise<Run | undefined> {
  for (let losses = 0; losses < MOST_LOSSES; losses++) {
    const item = await runClient.store.read(id);
    if (!item) return undefined;
    const run = edit(item.run);
    if (run) {
      const next = { ...item, run, revision: runClient.newRevision(), writtenAt: runClient.now(), unseen: true };
      if (run.spec !== item.run.spec) checkStorable(next);
      if (!(await runClient.store.write(next, item.revision))) continue;
    }
    if (run ?? item.unseen) await poke(runClient, id);
    return run ?? item.run;
  }
  throw new Error(`${id} keeps changing: lost ${MOST_LOSSES} writes in a row`);
}
