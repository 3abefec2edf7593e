import { counted } from "../../../shared/base/text.ts";
import { kubernetesTimestamp, MINUTE } from "../../../shared/base/time.ts";
import type { AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { parseRunSpec } from "../../../shared/kinds/analysis-run/spec.ts";
import { resultOf, wasCutShort } from "../../../shared/kinds/analysis-run/status.ts";
import type { Placement } from "../../../shared/kinds/kind.ts";
import { manifestSchema } from "../../../shared/kinds/manifest.ts";
import { parseDocuments } from "../../../shared/manifests/documents.ts";
import type { LocalAccess } from "../../session.ts";
import { table } from "../../terminal/text.ts";
import { backtestLines } from "../../views/backtest.ts";
import { backtest, scheduleOf, type Replayed, type Schedule } from "../analyze/backtest.ts";
import { secretsOf, templateText, type TemplateContent } from "./documents.ts";
import { valueText, type Check } from "./gate.ts";
import { MEASUREMENTS } from "./signals.ts";

interface Trial {
  /** Each threshold with its record, then the backtest as `analyze` shows it. */
  readonly lines: readonly string[];
  readonly interrupted: boolean;
}

/** Backtests the very text that will be printed, over the history that it was learned from. */
export async function tryGate(content: TemplateContent, access: LocalAccess, placement: Placement): Promise<Trial> {
  const { checks, from, to, server, workload } = content;
  const replay = async (some: readonly Check[]): Promise<Replayed & { schedule: Schedule }> => {
    const [document] = parseDocuments(Buffer.from(templateText({ ...content, checks: some })), "the suggested gate");
    const spec = parseRunSpec(manifestSchema.parse(document?.value).spec);
    const subject = { analysis: { name: workload.name, placement, spec }, access, secrets: secretsOf(server) };
    const lastStart = to - Math.max(...checks.map(({ window }) => window)) - MEASUREMENTS * MINUTE;
    const schedule = scheduleOf(subject, lastStart, lastStart - from);
    return { ...(await backtest(subject, schedule)), schedule };
  };

  const whole = await replay(checks.filter(({ standIn }) => !standIn));
  // There was no canary to compare, so the comparisons are tried on two halves of the same pods.
  const comparisons = checks.flatMap((check) =>
    check.standIn && check.peak !== undefined ? { ...check, query: check.standIn } : [],
  );
  const halves = comparisons.length > 0 && !whole.interrupted ? await replay(comparisons) : undefined;

  const rows = checks.map((check) => {
    const runs = check.standIn ? check.peak !== undefined && halves?.runs : whole.runs;
    const peak = check.peak === undefined ? "unknown" : valueText(check, check.peak);
    return [check.name, peak, valueText(check, check.threshold), runs ? recordOf(check, runs) : "not backtested"];
  });
  return {
    lines: [
      ...table(["METRIC", "USUAL PEAK", "FAILS ABOVE", "WOULD HAVE FAILED"], rows),
      ...(halves ? ["The comparisons were tried on two halves of the same pods, and are not in the timeline."] : []),
      "",
      ...backtestLines(whole.runs, whole.schedule),
    ],
    interrupted: whole.interrupted || halves?.interrupted === true,
  };
}

function recordOf({ name }: Check, runs: readonly AnalysisRun[]): string {
  const failed = runs.filter(({ status }) => {
    const result = resultOf(status, name);
    return result?.phase === "Failed" && !wasCutShort(result);
  });
  const last = failed.at(-1);
  const when = last ? `, last at ${kubernetesTimestamp(last.createdAt)}` : "";
  return `${failed.length} of ${counted(runs.length, "start")}${when}`;
}
