import { isVerdict, keyOf, type RunId } from "../../shared/kinds/run.ts";
import type { VerificationSpec } from "../../shared/kinds/verification/spec.ts";
import {
  stepDuration,
  warningsBesideReason,
  type StepStatus,
  type VerificationStatus,
} from "../../shared/kinds/verification/status.ts";
import { truncate } from "../../shared/base/text.ts";
import { formatDuration, type Instant } from "../../shared/base/time.ts";
import { paint, painted, plain, table } from "../terminal/text.ts";
import { analysisView } from "./analysis.ts";
import { drillView } from "./drill.ts";
import { helmTestView } from "./helm-test.ts";
import { rollbackLines, rollbackView } from "./rollback.ts";
import { stageHealthView } from "./stage-health.ts";
import type { Related, View } from "./view.ts";
import { workloadHealthView } from "./workload-health.ts";

const CHILD_VIEWS: Readonly<Partial<Record<string, View>>> = {
  StageHealth: stageHealthView,
  WorkloadHealth: workloadHealthView,
  HelmTest: helmTestView,
  AnalysisRun: analysisView,
  Drill: drillView,
  Rollback: rollbackView,
};

/** A row for each step, and below them the runs of those that are under way or did not pass, as their own kinds show them. */
export const verificationView: View<VerificationSpec, VerificationStatus> = {
  related: ({ status: { steps = [], rollbackRun } }) =>
    [...steps.map(({ run }) => run), rollbackRun].flatMap((id) => id ?? []),

  frame({ status }, now, related) {
    const { steps = [], rollback, rollbackRun } = status;
    if (steps.length === 0) return [];
    const rows = steps.map((step) => {
      const { name, type, phase, run } = step;
      const message = step.reason ?? step.message ?? (run && related.get(run)?.status.message) ?? "";
      const shown = phase === "Pending" || phase === "Skipped" ? paint.dim(phase) : painted(phase);
      return [plain(name), type, shown, timeOf(step, now), truncate(plain(message), 100)];
    });
    const undoing = rollback ? rollbackLines(rollback) : frameOf(rollbackRun, now, related);
    const notes = [
      ...warningsBesideReason(status).map((warning) => paint.yellow(`Warning: ${plain(warning)}`)),
      ...undoing,
    ];
    return [
      ...table(["STEP", "TYPE", "PHASE", "TIME", ""], rows),
      ...steps.filter(({ phase }) => phase !== "Successful").flatMap((step) => detailOf(step, now, related)),
      ...(notes.length > 0 ? ["", ...notes] : []),
    ];
  },

  news({ status: { steps = [], rollbackRun } }, before, related) {
    const newsOf = (id: RunId | undefined): string[] => {
      const child = id && related?.now.get(id);
      return (child && CHILD_VIEWS[keyOf(id).kind]?.news(child, related?.before.get(id))) ?? [];
    };
    const ofSteps = steps.flatMap((step, index) => {
      const was = before?.status.steps?.[index]?.phase ?? "Pending";
      const ended = isVerdict(step.phase) && was !== step.phase;
      return [
        ...(step.run && was === "Pending" ? ["started"] : []),
        ...newsOf(step.run),
        ...(ended
          ? [`${step.phase} after ${timeOf(step, Date.now())}: ${plain(step.reason ?? step.message ?? "")}`]
          : []),
      ].map((line) => `${plain(step.name)}: ${line}`);
    });
    return [...ofSteps, ...newsOf(rollbackRun)];
  },
};

function timeOf(step: StepStatus, now: Instant): string {
  const duration = stepDuration(step, now);
  return duration === undefined ? "" : formatDuration(duration);
}

function frameOf(id: RunId | undefined, now: Instant, related: Related): string[] {
  const child = id && related.get(id);
  return (child && CHILD_VIEWS[keyOf(id).kind]?.frame(child, now, new Map())) ?? [];
}

function detailOf({ name, run }: StepStatus, now: Instant, related: Related): string[] {
  const lines = frameOf(run, now, related);
  return lines.length > 0 ? ["", paint.bold(plain(name)), ...lines.map((line) => line && `  ${line}`)] : [];
}
