import type { VNode } from "preact";
import { isVerdict } from "../../../shared/kinds/run.ts";
import type { StepType, VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import {
  warningsBesideReason,
  type StepStatus,
  type VerificationStatus,
} from "../../../shared/kinds/verification/status.ts";
import { runPath } from "../address.ts";
import { Badge } from "../parts/badge.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { LongText } from "../parts/text.tsx";
import { Duration } from "../parts/time.tsx";
import { command, manifestCommand, placeFlags } from "../rules/command.ts";
import { RollbackCard } from "./rollback.tsx";
import type { View } from "./view.ts";

const TYPES: Readonly<Record<StepType, string>> = {
  health: "Health",
  helmTest: "Helm test",
  analysis: "Analysis",
  chaos: "Drill",
};

export const verificationView: View<VerificationSpec, VerificationStatus> = {
  title: "Verification",

  causes({ status, reason }) {
    if (reason !== undefined) return [];
    const running = status.steps?.filter(({ phase }) => phase === "Running").map(({ name }) => name) ?? [];
    const culprits = culpritsOf(status).map(({ name, phase }) => ({
      headline: `The step “${name}” ${phase === "Failed" ? "failed" : `ended as ${phase}`}`,
    }));
    return culprits.length > 0 || running.length === 0 ? culprits : [{ headline: `Waiting for ${running.join(", ")}` }];
  },

  culprits: ({ status }) => culpritsOf(status).flatMap(({ run }) => run ?? []),

  Detail({ run: { spec, status } }) {
    const { steps = [], rollback, rollbackRun } = status;
    const warnings = warningsBesideReason(status);
    if (steps.length === 0) return null;
    const supplied = new Map(Object.entries(spec.trigger?.args ?? {}));
    const args = (spec.args ?? []).map(
      ({ name, value = "" }) => [name, <LongText key={name} text={supplied.get(name) ?? value} most={80} />] as const,
    );
    return (
      <>
        {rollback && <RollbackCard rollback={rollback} run={rollbackRun} withMessage />}
        {warnings.length > 0 && (
          <Card title="Warnings">
            {warnings.map((warning) => (
              <LongText key={warning} text={warning} />
            ))}
          </Card>
        )}
        <Card title="Steps">
          <Facts facts={Object.fromEntries(args)} />
          <ol class="rows">
            {steps.map((step) => (
              <Step
                key={step.name}
                step={step}
                isParallel={steps.some((other) => other !== step && other.group === step.group)}
              />
            ))}
          </ol>
        </Card>
      </>
    );
  },

  // A triggered one is held to what triggered it, and no request may claim that.
  repeat: (run, url) =>
    run.spec.trigger ? undefined : `${manifestCommand(run, url)} | ${command(["verify", "-"], placeFlags(run, url))}`,
};

/** The steps that gave the verdict, and not those that were stopped because of them. */
function culpritsOf({ steps = [], phase, message = "", ending }: VerificationStatus): StepStatus[] {
  const verdict = isVerdict(phase) ? phase : ending?.phase;
  const alike = verdict === "Successful" ? [] : steps.filter((step) => step.phase === verdict);
  // A step that is stopped ends as Inconclusive too. The message names the one that ended so by itself.
  return verdict === "Inconclusive" ? alike.filter(({ name }) => message.includes(`step "${name}" `)) : alike;
}

function Step({ step, isParallel }: { step: StepStatus; isParallel: boolean }): VNode {
  const { name, type, group, phase, noData, run, startedAt, finishedAt } = step;
  const message = step.reason ?? step.message;
  return (
    <li>
      <div class="row">
        {noData ? <Badge state="No data" tone="unsure" /> : <Badge state={phase} />}
        <span>
          <span class="muted">{group + 1}.</span>{" "}
          {run ? (
            <a class="run-link" href={runPath(run)}>
              {name}
            </a>
          ) : (
            <strong>{name}</strong>
          )}{" "}
          <span class="muted">
            {TYPES[type]}
            {isParallel && ", in parallel"}
          </span>
        </span>
        <span>{startedAt && <Duration from={startedAt} to={finishedAt} />}</span>
      </div>
      {message && <LongText text={message} />}
    </li>
  );
}
