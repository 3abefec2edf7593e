import type { VNode } from "preact";
import type { RollbackSpec } from "../../../shared/kinds/rollback/kind.ts";
import type { RollbackResult, RollbackStatus } from "../../../shared/kinds/rollback/status.ts";
import type { RunId } from "../../../shared/kinds/run.ts";
import { runPath } from "../address.ts";
import { Card, Facts } from "../parts/layout.tsx";
import { Code, LongText } from "../parts/text.tsx";
import type { View } from "./view.ts";

const OUTCOMES: Readonly<Record<RollbackResult["outcome"], string>> = {
  RolledBack: "Rolled back",
  DryRun: "Dry run",
  Refused: "Refused",
  Failed: "Failed",
};

export const rollbackView: View<RollbackSpec, RollbackStatus> = {
  title: "Rollback",
  Detail: ({ run: { status } }) => (status.rollback ? <RollbackCard rollback={status.rollback} /> : null),
  repeat: () => undefined,
};

/** On a Verification's page it has the message too, and `run` leads to the rollback's own. */
export function RollbackCard({
  rollback,
  run,
  withMessage,
}: {
  rollback: RollbackResult;
  run?: RunId;
  withMessage?: boolean;
}): VNode {
  const { outcome, workload, from, to, message, resume, revert } = rollback;
  const long = (text: string | undefined): VNode | undefined => (text ? <LongText text={text} most={80} /> : undefined);
  const facts = {
    Outcome: run ? <a href={runPath(run)}>{OUTCOMES[outcome]}</a> : OUTCOMES[outcome],
    Workload: workload,
    From: long(from),
    To: long(to),
    "Deployed by": revert?.controller,
    Repository: long(revert?.repository),
  };
  return (
    <Card title="Rollback">
      <Facts facts={facts} />
      {withMessage && <LongText text={message} most={600} />}
      {resume && <Code title="Resume, once Git is mended" text={resume} isCommand />}
    </Card>
  );
}
