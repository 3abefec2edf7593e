import type { Item } from "../../shared/engine/item.ts";
import { drillKind, type Drill } from "../../shared/kinds/drill/kind.ts";
import { nodesOf, victimTitle } from "../../shared/kinds/drill/status.ts";
import { keyOf, type RunId } from "../../shared/kinds/run.ts";
import { note } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";

/**
 * Returns a function to call with each write. However the process then exits, short of being killed, it says what its
 * drills have left in their clusters, and how to mend that. With `durable`, a restart would take them up again.
 */
export function unfinishedDrillReporter({ durable }: { readonly durable: boolean }): (item: Item) => void {
  const unfinished = new Map<RunId, Drill>();
  const report = (): void => note(...[...unfinished.values()].flatMap((drill) => leftBy(drill, durable).map(plain)));
  return ({ run }) => {
    if (keyOf(run.id).kind !== drillKind.name) return;
    // The id says that it is one.
    const drill = run as Drill;
    if (drill.status.progress) unfinished.set(run.id, drill);
    else unfinished.delete(run.id);
    process.off("exit", report);
    if (unfinished.size > 0) process.on("exit", report);
  };
}

function leftBy({ id, status: { victim, progress, outcome, timeline } }: Drill, durable: boolean): string[] {
  if (!victim || !progress) return [];
  const resume = `podless chaos resume --cluster ${keyOf(id).cluster}`;
  const again = durable
    ? "Start serve again with the same data to let it finish, or"
    : "Nothing is left to watch it, so";
  const has = (event: string): boolean => timeline.some((entry) => entry.event === event);
  const isCordoned = nodesOf(victim).length > 0 && !has("Uncordoned") && !has("Removed");
  const mayBe = has("Cordoned") ? "is" : "may be";
  const state = isCordoned
    ? `${victimTitle(victim)} ${mayBe} cordoned`
    : `the loss of ${victimTitle(victim)} may not be made good`;
  return [
    `podless: drill ${id} is unfinished, in the stage "${progress.stage}". It holds the lock, and ${state}.`,
    `${again} run this${isCordoned ? "" : " once the cluster has recovered"}: ${resume}${outcome ? "" : " --unlock"}`,
  ];
}
