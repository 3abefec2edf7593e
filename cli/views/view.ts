import type { Instant } from "../../shared/base/time.ts";
import type { Run, RunId, RunStatus } from "../../shared/kinds/run.ts";

/** How one kind of run looks in a terminal. The verdict's line is added for it. Foreign text goes through `plain`. */
export interface View<Spec = unknown, Status extends RunStatus = RunStatus> {
  /** The run as it stands: redrawn while it goes on, then printed as the result, and by `get`. */
  frame(run: Run<Spec, Status>, now: Instant, related: Related): string[];
  /** What has happened since `before`, for a log that cannot be redrawn. */
  news(
    run: Run<Spec, Status>,
    before: Run<Spec, Status> | undefined,
    related?: Record<"now" | "before", Related>,
  ): string[];
  /** Other runs that `frame` and `news` would like to show. */
  related?(run: Run<Spec, Status>): readonly RunId[];
}

/** A run that has not been created yet is missing. */
export type Related = ReadonlyMap<RunId, Run>;
