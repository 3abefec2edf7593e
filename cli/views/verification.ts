import { isVerdict } from "../../shared/kinds/run.ts";
import type { StepType, VerificationSpec } from "../../shared/kinds/verification/spec.ts";
import { stepDuration, type StepStatus, type VerificationStatus } from "../../shared/kinds/verification/status.ts";
import { truncate } from "../../shared/base/text.ts";
import { formatDuration, type Instant } from "../../shared/base/time.ts";
import { paint, painted, plain, table } from "../terminal/text.ts";
import { analysisView } from "./analysis.ts";
import { drillView } from "./drill.ts";
import { helmTestView } from "./helm-test.ts";
import { stageHealthView } from "./stage-health.ts";
import type { Related, View } from "./view.ts";

const VIEW_OF_STEP: Readonly<Record<StepType, View>> = {
  health: stageHealthView,
  helmTest: helmTestView,
  analysis: analysisView,
  chaos: drillView,
};

/** A row for each step, and below them the runs of those that are under way or did not pass, as their own kinds show them. */
export const verificationView: View<VerificationSpec, VerificationStatus> = {
  related: ({ status: { steps = [] } }) => steps.flatMap(({ run }) => run ?? []),

  frame({ status: { steps = [] } }, now, related) {
    if (steps.length === 0) return [];
    const rows = steps.map((step) => {
      const { name, type, phase, run } = step;
      const message = step.message ?? (run && related.get(run)?.status.message) ?? "";
      const shown = phase === "Pending" || phase === "Skipped" ? paint.dim(phase) : painted(phase);
      return [plain(name), type, shown, timeOf(step, now), truncate(plain(message), 100)];
    });
    return [
      ...table(["STEP", "TYPE", "PHASE", "TIME", ""], rows),
      ...steps.filter(({ phase }) => phase !== "Successful").flatMap((step) => detailOf(step, now, related)),
    ];
  },

  news({ status: { steps = [] } }, before, related) {
    return steps.flatMap((step, index) => {
      const was = before?.status.steps?.[index]?.phase ?? "Pending";
      const child = step.run && related?.now.get(step.run);
      const ended = isVerdict(step.phase) && was !== step.phase;
      return [
        ...(step.run && was === "Pending" ? ["started"] : []),
        ...(child ? VIEW_OF_STEP[step.type].news(child, related?.before.get(child.id)) : []),
        ...(ended ? [`${step.phase} after ${timeOf(step, Date.now())}: ${plain(step.message ?? "")}`] : []),
      ].map((line) => `${plain(step.name)}: ${line}`);
    });
  },
};

function timeOf(step: StepStatus, now: Instant): string {
  const duration = stepDuration(step, now);
  return duration === undefined ? "" : formatDuration(duration);
}

function detailOf({ name, type, run }: StepStatus, now: Instant, related: Related): string[] {
  const child = run && related.get(run);
  const lines = child ? VIEW_OF_STEP[type].frame(child, now, new Map()) : [];
  return lines.length > 0 ? ["", paint.bold(plain(name)), ...lines.map((line) => line && `  ${line}`)] : [];
}
