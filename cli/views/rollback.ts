import type { RollbackSpec } from "../../shared/kinds/rollback/kind.ts";
import type { RollbackResult, RollbackStatus } from "../../shared/kinds/rollback/status.ts";
import { paint, plain } from "../terminal/text.ts";
import type { View } from "./view.ts";

export const rollbackView: View<RollbackSpec, RollbackStatus> = {
  frame: ({ status: { phase, message, rollback } }) =>
    phase === "Running" && message ? [plain(message)] : revertLines(rollback),

  news({ status: { phase, message } }, before) {
    return phase === "Running" && message !== undefined && message !== before?.status.message ? [plain(message)] : [];
  },
};

export function rollbackLines(rollback: RollbackResult): string[] {
  return [`${paint.bold(`Rollback: ${rollback.outcome}.`)} ${plain(rollback.message)}`, ...revertLines(rollback)];
}

function revertLines(rollback: RollbackResult | undefined): string[] {
  const { repository, path, commit, goodCommit, chart } = rollback?.revert ?? {};
  const where = [repository && ` in ${repository}`, path && `, under ${path}`].filter(Boolean).join("");
  if (commit) return [plain(`To correct Git, revert ${goodCommit ? `${goodCommit}..` : ""}${commit}${where}`)];
  const isChartChanged = chart && chart.version !== chart.goodVersion;
  return isChartChanged ? [plain(`To correct Git, set the chart ${chart.name} back to ${chart.goodVersion}`)] : [];
}
