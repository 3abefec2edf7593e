import type { ComponentChildren, VNode } from "preact";
import type { Run, RunId, RunStatus, RunSummary } from "../../../shared/kinds/run.ts";

/** The cause of a verdict, short enough to read at a glance. */
export interface Cause {
  readonly headline: string;
  readonly detail?: ComponentChildren;
}

/** How the dashboard shows one kind of run. */
export interface View<Spec = unknown, Status extends RunStatus = RunStatus> {
  readonly title: string;
  /** The word for the badge, where the phase says little, as for a Stage that is followed indefinitely. */
  state?(run: RunSummary): string | undefined;
  /** Headlines for a run that is under way, or that was stored without a reason. With none, the reason is the headline. */
  causes?(run: Run<Spec, Status>): readonly Cause[];
  /** Children whose own causes explain this run's. */
  culprits?(run: Run<Spec, Status>): readonly RunId[];
  Detail(this: void, props: { run: Run<Spec, Status> }): VNode | null;
  /** The command that starts such a run again, if one can. */
  repeat(run: Run<Spec, Status>, url: string): string | undefined;
}
