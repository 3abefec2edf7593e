import type { VNode } from "preact";
import { isVerdict, type Run } from "../../../shared/kinds/run.ts";
import { Badge } from "../parts/badge.tsx";
import { LongText } from "../parts/text.tsx";
import { toneOf } from "../rules/tone.ts";
import { Reason } from "../views/reason.tsx";
import { stateOf } from "../views/views.ts";

/** The first thing on a run's page: how it stands, and what did it. */
export function Verdict({ run }: { run: Run }): VNode {
  const { status, stop, fault } = run;
  const state = stateOf(run);
  return (
    <section class={`verdict ${toneOf(state)}`} aria-label="Verdict">
      <div aria-live="polite">
        <Badge state={state} />
      </div>
      <Reason run={run} />
      {stop && !isVerdict(status.phase) && (
        <p>
          <strong>Cleaning up:</strong> <LongText text={stop.message} />
        </p>
      )}
      {fault && (
        <p>
          <strong>Trying again:</strong> <LongText text={fault} />
        </p>
      )}
    </section>
  );
}
