import { formatDuration, SECOND, type Instant } from "../../shared/base/time.ts";
import type { DrillSpec } from "../../shared/kinds/drill/kind.ts";
import { podState, type DrillStatus, type TimelineEntry } from "../../shared/kinds/drill/status.ts";
import { paint, plain, table } from "../terminal/text.ts";
import type { View } from "./view.ts";

const MAX_PODS_SHOWN = 10;

/** The checks that refused it or else its timeline, then its pods, and what it is waiting for. */
export const drillView: View<DrillSpec, DrillStatus> = {
  frame({ status, createdAt }, now) {
    const { timeline, refusals = [] } = status;
    const moments = timeline.map((moment) => [since(createdAt, moment), moment.event, plain(moment.message)]);
    const checks = refusals.map(({ check, message }) => [check, plain(message)]);
    const parts = [
      moments.length > 0 ? table(["AFTER", "EVENT", "DETAIL"], moments) : [],
      checks.length > 0 ? table(["REFUSED BY", "REASON"], checks) : [],
      podLines(status),
      waiting(status, now),
    ];
    return parts.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
  },

  news({ status, createdAt }, before) {
    const moments = status.timeline.slice(before?.status.timeline.length ?? 0);
    const { message, outcome, progress } = status;
    const isNews = !outcome && message !== undefined && message !== before?.status.message;
    return [
      ...moments.map((moment) => `${since(createdAt, moment)} ${moment.event}: ${plain(moment.message)}`),
      ...(isNews ? [`${progress?.stage ?? "checking"}: ${plain(message)}`] : []),
    ];
  },
};

function since(start: Instant, { at }: TimelineEntry): string {
  const seconds = Math.round((Date.parse(at) - start) / SECOND);
  return seconds > 0 ? formatDuration(seconds * SECOND) : "0s";
}

function podLines(status: DrillStatus): string[] {
  const { pods = [] } = status;
  if (pods.length === 0) return [];
  const rows = pods
    .toSorted((a, b) => Number(a.moved ?? false) - Number(b.moved ?? false))
    .slice(0, MAX_PODS_SHOWN)
    .map((pod) => [plain(`${pod.namespace}/${pod.name}`), podState(status, pod)]);
  const rest = pods.length - rows.length;
  return [...table(["POD", "STATE"], rows), ...(rest > 0 ? [paint.dim(`and ${rest} more`)] : [])];
}

function waiting({ progress, outcome, message }: DrillStatus, now: Instant): string[] {
  if (!progress || outcome) return [];
  const left = Math.ceil((Date.parse(progress.deadline) - now) / SECOND) * SECOND;
  const limit = left > 0 && progress.stage !== "releasing" ? ` (${formatDuration(left)} left)` : "";
  return [`${progress.stage}${limit}${message ? `: ${plain(message)}` : ""}`];
}
