import type { StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import type { StageHealthStatus } from "../../shared/kinds/stage-health/status.ts";
import { formatDuration } from "../../shared/base/time.ts";
import { paint, painted, plain, table } from "../terminal/text.ts";
import type { View } from "./view.ts";

export const stageHealthView: View<StageHealthSpec, StageHealthStatus> = {
  frame({ spec, status }, now) {
    const { applications = [], freight, health, history = [] } = status;
    const title = spec.stage === undefined ? `Application ${spec.app}` : `Stage ${spec.stage}`;
    const rows = applications.map((each) => [
      plain(`${each.namespace}/${each.name}`),
      painted(each.status),
      plain(each.health.status),
      plain(each.sync.status),
      revisions(each.wanted, each.actual) || "any",
      revisions(each.actual, each.wanted) || "-",
    ]);
    const changes = history.map(({ at, status: state, freight: names = "-" }) => {
      return [`${formatDuration(Math.max(0, now - Date.parse(at)))} ago`, painted(state), plain(names)];
    });
    const sections = [
      [paint.bold(plain(title)) + (freight ? `, Freight ${plain(freight.names.join(" + "))}` : "")],
      rows.length > 0 ? table(["APPLICATION", "VERDICT", "HEALTH", "SYNC", "WANTED", "ACTUAL"], rows) : [],
      // A lone issue is the message, which the verdict's line shows once there is a verdict.
      health?.issues?.length === 1 && status.phase !== "Running"
        ? []
        : (health?.issues ?? []).map((issue) => `- ${plain(issue)}`),
      spec.follow && changes.length > 0 ? table(["CHANGED", "TO", "FREIGHT"], changes) : [],
    ];
    return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
  },

  news({ status: { phase, message } }, before) {
    return phase === "Running" && message !== undefined && message !== before?.status.message ? [plain(message)] : [];
  },
};

/** Commits are shortened, unless that would make two that differ look alike. */
function revisions(shown: readonly string[], others: readonly string[]): string {
  if (!shown.some(Boolean)) return "";
  const short = (revision: string): string => (/^[0-9a-f]{40,64}$/.test(revision) ? revision.slice(0, 7) : revision);
  const clashes = (revision: string): boolean =>
    others.some((other) => other !== revision && short(other) === short(revision));
  return plain(shown.map((revision) => (clashes(revision) ? revision : short(revision)) || "any").join(" + "));
}
