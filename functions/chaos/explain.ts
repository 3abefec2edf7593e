import type { Drill } from "../../shared/kinds/drill/kind.ts";
import { keyOf, type Explanation } from "../../shared/kinds/run.ts";

/** A drill's message, and what it has left for a person to do. */
export function explain({ id, status: { message, timeline } }: Drill): Explanation | undefined {
  if (message === undefined || !timeline.some(({ event }) => event === "Paused")) return undefined;
  return {
    reason: `${message}. Drills are paused until someone runs: podless chaos resume --cluster ${keyOf(id).cluster}`,
  };
}
