import { busEvent } from "../../shared/engine/events.ts";
import { hasEnded } from "../../shared/engine/item.ts";
import type { BusEvent } from "../../shared/engine/ports.ts";
import { keyOf } from "../../shared/kinds/run.ts";
import type { MemoryStore } from "./memory-store.ts";

/** Watches every write. The function that it gives throws if any of the engine's promises was broken. */
export function watchInvariants(store: MemoryStore, published: readonly (BusEvent & { detail: any })[]) {
  const decided = new Map<string, string>();
  const broken: string[] = [];

  store.observers.push(({ run, outbox }, before) => {
    // An event must be published as it was when it was first stored, however the run has changed since.
    for (const event of outbox.flatMap((entry) => (entry.action === "publish" ? busEvent(run, entry.event) : []))) {
      const { id } = event.detail as any;
      if (!decided.has(id)) decided.set(id, JSON.stringify(event));
    }
    if (run.stop && run.status.phase === "Successful") broken.push(`${run.id} was stopped and passed`);
    if (before && hasEnded(before.run) && before.run.status.phase !== run.status.phase)
      broken.push(`${run.id} changed its verdict`);
  });

  return () => {
    const delivered = new Map(published.map((event) => [event.detail.id, JSON.stringify(event)]));
    for (const [id, event] of decided) if (delivered.get(id) !== event) broken.push(`lost event: ${event}`);
    for (const [id, event] of delivered)
      if (!decided.has(id)) broken.push(`event of a step that never counted: ${event}`);

    for (const { run } of store.items.values()) {
      const verdict = `${keyOf(run.id).kind} ${run.status.phase}`;
      const finals = published.filter(({ detailType, detail }) => detailType === verdict && detail.runId === run.id);
      const count = new Set(finals.map(({ detail }) => detail.id)).size;
      if (hasEnded(run) && count !== 1) broken.push(`${run.id} has ${count} final events`);
      const parent = run.parent && store.items.get(run.parent);
      if (parent && hasEnded(parent.run) && !hasEnded(run) && !run.stop) broken.push(`${run.id} outlives its parent`);
    }
    if (broken.length > 0) throw new Error(broken.join("\n"));
  };
}
