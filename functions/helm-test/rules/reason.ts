import { counted } from "../../../shared/base/text.ts";
import { logEnding } from "../../../shared/controller/pod-logs.ts";
import type { HelmTest } from "../../../shared/kinds/helm-test/kind.ts";
import type { HookRun } from "../../../shared/kinds/helm-test/status.ts";
import type { Explanation } from "../../../shared/kinds/run.ts";

const MAX_HOOKS = 2;

/** A failure starts with the hook that failed. Any other verdict is told well enough by its message, which is Flux's. */
export function explain({ status: { phase, hooks = [], trouble } }: HelmTest): Explanation | undefined {
  const failed = hooks.filter((hook) => hook.phase === "Failed");
  if (phase !== "Failed" || failed.length === 0) return undefined;
  const more = failed.length > MAX_HOOKS ? [`and ${counted(failed.length - MAX_HOOKS, "more hook")}`] : [];
  return {
    reason: [...failed.slice(0, MAX_HOOKS).map(hookReason), ...more, ...(trouble ? [trouble.message] : [])].join("; "),
  };
}

function hookReason({ name, message = `${name} failed`, cause, logs: [log] = [] }: HookRun): string {
  return `${message}${cause ? `: ${cause}` : ""}${log ? logEnding(log.text) : ""}`;
}
