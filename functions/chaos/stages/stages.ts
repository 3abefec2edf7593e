import type { DrillStatus } from "../../../shared/kinds/drill.ts";
import { drain } from "./drain.ts";
import { awaitFirstGuard, cordonVictim, lock } from "./prepare.ts";
import { confirm, recover } from "./recover.ts";
import { letGo } from "./release.ts";
import { awaitClearance, remove, settle } from "./remove.ts";
import type { Turn } from "./turn.ts";

/** Does the work of the stage that the drill is in. They follow each other in this order. */
export async function work(turn: Turn): Promise<DrillStatus> {
  const { progress } = turn;
  switch (progress.stage) {
    case "locking":
      return lock(turn);
    case "guarding":
      return awaitFirstGuard(turn);
    case "cordoning":
      return cordonVictim(turn);
    case "draining":
      return drain(turn);
    case "drained":
      return awaitClearance(turn);
    case "removing":
      return remove(turn);
    case "settling":
      return settle({ ...turn, progress });
    case "recovering":
      return recover({ ...turn, progress });
    case "confirming":
      return confirm(turn);
    case "releasing":
      return letGo({ ...turn, progress });
  }
}
