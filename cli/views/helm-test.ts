import type { HelmTestSpec } from "../../shared/kinds/helm-test/kind.ts";
import { nothingRan, type HelmTestStatus, type HookRun } from "../../shared/kinds/helm-test/status.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import { formatDuration, type Instant } from "../../shared/base/time.ts";
import { paint, painted, plain, table } from "../terminal/text.ts";
import { logLines } from "./log.ts";
import type { View } from "./view.ts";

/** A row for each hook, and once the run has ended, the logs of those that failed, or of all. */
export function helmTestViewWith({ allLogs }: { allLogs: boolean }): View<HelmTestSpec, HelmTestStatus> {
  return {
    frame({ status }, now) {
      const { hooks = [] } = status;
      const ended = isVerdict(status.phase);
      if (hooks.length === 0) return ended || !status.message ? warnings(status) : [plain(status.message)];
      const rows = hooks.map((hook, index) => [
        plain(hook.name),
        plain(hook.kind),
        hook.phase ? painted(hook.phase) : paint.dim(ended ? "not run" : "Pending"),
        timeOf(hook, now),
        plain(remarkOn(status, index) ?? ""),
      ]);
      const logs = hooks
        .filter(({ phase }) => ended && (allLogs || phase === "Failed"))
        .flatMap((hook) => hook.logs ?? [])
        .flatMap(logLines);
      return [...table(["HOOK", "KIND", "PHASE", "TIME", ""], rows), ...logs, ...warnings(status)];
    },

    news({ status }, before) {
      const { phase, message, hooks = [] } = status;
      const waiting = phase === "Pending" && message && message !== before?.status.message ? [plain(message)] : [];
      const changes = hooks.flatMap((hook, index) => {
        const [now, then] = [status, before?.status].map((each) => each && newsOf(each, index));
        return now && now !== then ? `${plain(hook.kind)} ${plain(hook.name)}: ${now}` : [];
      });
      return [...waiting, ...changes];
    },
  };
}

export const helmTestView = helmTestViewWith({ allLogs: false });

export function hookDuration({ lastStarted, lastCompleted }: HookRun): number | undefined {
  return lastStarted && lastCompleted ? Date.parse(lastCompleted) - Date.parse(lastStarted) : undefined;
}

function timeOf(hook: HookRun, now: Instant): string {
  const elapsed =
    hook.phase === "Running" && hook.lastStarted ? now - Date.parse(hook.lastStarted) : hookDuration(hook);
  return elapsed === undefined ? "" : formatDuration(Math.max(elapsed, 0));
}

/** A failure's message is in the verdict's line. */
function remarkOn({ hooks, progress }: HelmTestStatus, index: number): string | undefined {
  if (progress?.stage === "clearing" && progress.hook === index) return "deleting the old one";
  const hook = hooks?.[index];
  return hook?.phase === "Running" ? hook.message : undefined;
}

function newsOf(status: HelmTestStatus, index: number): string {
  const hook = status.hooks?.[index];
  const duration = hook && hookDuration(hook);
  if (duration !== undefined) return `${hook?.phase ?? ""} after ${formatDuration(duration)}`;
  return plain([hook?.phase, remarkOn(status, index)].filter(Boolean).join(", "));
}

function warnings(status: HelmTestStatus): string[] {
  const { release, hooks = [] } = status;
  const onlyMade = nothingRan(status) && hooks.length > 0;
  return [
    ...(nothingRan(status) ? ["no test Pod or Job ran, so this says nothing about the release"] : []),
    ...(onlyMade ? ["no hook was a Pod or a Job, so they passed merely by being made"] : []),
    ...(release && release.status !== "deployed"
      ? [`revision ${release.version} is ${plain(release.status)}, not deployed`]
      : []),
  ].map((warning) => `${paint.yellow("Warning")}: ${warning}`);
}
