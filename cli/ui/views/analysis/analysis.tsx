import type { VNode } from "preact";
import type { AnalysisSpec } from "../../../../shared/kinds/analysis-run/spec.ts";
import type { AnalysisStatus } from "../../../../shared/kinds/analysis-run/status.ts";
import { isVerdict } from "../../../../shared/kinds/run.ts";
import { counted } from "../../../../shared/base/text.ts";
import { LongText } from "../../parts/text.tsx";
import { command, manifestCommand, placeFlags } from "../../rules/command.ts";
import { headlineOf, metricsOf, tallyOf, type ShownMetric } from "../../rules/metrics.ts";
import type { View } from "../view.ts";
import { Conditions, MetricCard } from "./metric-card.tsx";

export const analysisView: View<AnalysisSpec, AnalysisStatus> = {
  title: "Analysis",

  causes(run) {
    const metrics = metricsOf(run);
    const culprits = metrics.filter(({ isCulprit }) => isCulprit);
    if (culprits.length === 0 && run.status.phase === "Running" && !run.status.message)
      return [{ headline: `Measuring ${counted(metrics.length, "metric")}` }];
    if (run.reason !== undefined) return [];
    if (run.spec.terminate && run.status.phase === "Successful")
      return [{ headline: "It was terminated", detail: "Argo counts that as a pass, whatever was left to measure." }];
    return culprits.map((metric) => ({ headline: headlineOf(metric), detail: <Why metric={metric} /> }));
  },

  Detail: ({ run }) => (
    <div class="metrics">
      {metricsOf(run).map((metric) => (
        <MetricCard key={metric.plan.name} metric={metric} isLive={!isVerdict(run.status.phase)} />
      ))}
    </div>
  ),

  repeat(run, url) {
    if (run.spec.refusal !== undefined) return undefined;
    // With that line, the new run would end at once, and as Successful.
    const unterminated = run.spec.terminate ? ["grep -vx '  terminate: true'"] : [];
    return [manifestCommand(run, url), ...unterminated, command(["analyze", "-"], placeFlags(run, url))].join(" | ");
  },
};

function Why({ metric }: { metric: ShownMetric }): VNode {
  const { state, plan, telling } = metric;
  return (
    <>
      {state !== "Error" && <Conditions metric={plan.metric} />} {tallyOf(metric)}
      {telling?.message && (
        <span class="remark">
          <LongText text={telling.message} />
        </span>
      )}
    </>
  );
}
