import type { RecordType } from "../../shared/engine/ports.ts";
import type { RunId } from "../../shared/kinds/run.ts";

/** The drills that hold the fleet's slots. Nothing releases a slot: `acquireSlot` drops those of finished drills. */
export const FLEET: RecordType<{ readonly drills: readonly RunId[] }> = { name: "chaos-fleet" };
