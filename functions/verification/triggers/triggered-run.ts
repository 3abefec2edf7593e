import type { TriggerConfig } from "../../../shared/config/verification.ts";
import { NONE, runId, type RunId } from "../../../shared/kinds/run-id.ts";
import type { NewRun } from "../../../shared/kinds/run.ts";
import { triggerSpecOf } from "../../../shared/kinds/verification/configured.ts";
import { revisionOf, verificationKind } from "../../../shared/kinds/verification/kind.ts";
import type { VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import { millisecondsOf } from "../../../shared/units/duration.ts";
import type { Instant } from "../../../shared/units/time.ts";

export function triggeredId({ name }: TriggerConfig, cluster: string, occasion: string): RunId {
  return runId({ cluster, namespace: NONE, kind: verificationKind.name, name, occasion });
}

/** What the runs of every sort of trigger have in common. */
export function triggeredRun(
  trigger: TriggerConfig,
  id: RunId,
  now: Instant,
): Omit<NewRun<VerificationSpec>, "startedBy"> {
  const spec = triggerSpecOf(trigger);
  return {
    id,
    spec,
    revision: revisionOf(spec),
    labels: trigger.labels,
    deadline: now + millisecondsOf(trigger.timeout),
  };
}
