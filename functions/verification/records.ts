import type { RecordType } from "../../shared/engine/ports.ts";
import type { RunId } from "../../shared/kinds/run.ts";

/** The latest revision that each trigger has seen. The record outlives the run, so that nothing is verified twice. */
export const LATEST: RecordType<Latest> = { name: "verification-latest" };

export interface Latest {
  readonly identity: string;
  readonly run: RunId;
  /** Whether that run has been seen to exist. */
  readonly started: boolean;
  /** Earlier runs that have not yet been seen to stop. */
  readonly superseded: readonly RunId[];
}
