import type { RecordType } from "../../shared/engine/records.ts";
import type { RunId } from "../../shared/kinds/run-id.ts";

/**
 * The drills that hold one of the fleet's slots. A slot is never released: it is free once its run has nothing left to
 * do.
 */
export const FLEET: RecordType<{ readonly drills: readonly RunId[] }> = { name: "chaos-fleet" };
