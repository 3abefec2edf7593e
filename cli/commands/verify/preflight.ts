import type { FileSecret } from "../../../shared/engine/host.ts";
import { located, refuseAt } from "../../../shared/files/located.ts";
import { planMetrics as metricsOf } from "../../../shared/kinds/analysis-run/plan.ts";
import { templateTitle } from "../../../shared/kinds/analysis-run/templates.ts";
import { analysisOf, clusterTemplates, templatePath } from "../../../shared/kinds/verification/analysis.ts";
import type { WrittenVerification } from "../../../shared/kinds/verification/documents.ts";
import type { PlannedStep } from "../../../shared/kinds/verification/plan.ts";
import type { SessionOptions } from "../../options.ts";
import type { Session } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { plain } from "../../terminal/text.ts";
import { preflight } from "../analyze/preflight.ts";
import type { Locate } from "../analyze/subject.ts";

/** Holds an analysis step to all that `analyze` checks before it starts: its templates, conditions and Secrets. */
export async function checkAnalysis(
  planned: PlannedStep,
  written: WrittenVerification,
  session: Session,
  secrets: readonly FileSecret[],
): Promise<void> {
  const { step, placement } = planned;
  const lookup = clusterTemplates(placement, () => session.cluster(placement.cluster));
  const analysis = await analysisOf(planned, written.spec, lookup).catch((error: unknown) =>
    located(written, () => {
      throw error;
    }),
  );
  const whereIs: Locate = (path) => {
    const origin = analysis.originOf(path);
    const at = origin && templatePath(written.spec, origin.template);
    if (!origin) return written.locate(planned.path);
    return at ? written.locate([...at, ...origin.path]) : templateTitle(origin.template);
  };
  await preflight({ ...analysis, name: step.name, placement, whereIs }, session, secrets);

  const metrics = metricsOf(analysis);
  const endless = metrics.find((metric) => metric.count === Infinity && metric.consecutiveSuccessLimit === Infinity);
  if (endless) note(`Step "${step.name}" cannot pass, since metric "${plain(endless.name)}" has no count.`);
  if (metrics.some(({ metric }) => metric.provider.job))
    note(`Step "${step.name}" makes Jobs in namespace "${placement.namespace}" of cluster "${placement.cluster}".`);
}

/** The drill would refuse a misspelt group too, but only after every step before it. */
export async function checkChaosStep(
  { step, path }: PlannedStep,
  written: WrittenVerification,
  session: Session,
  options: SessionOptions,
): Promise<void> {
  const [{ connectChosenCluster }, { findGroup }] = await Promise.all([
    import("../chaos/sites.ts"),
    import("../../../functions/chaos/checks/checks.ts"),
  ]);
  const found = await findGroup(step.chaos?.group ?? "", (await connectChosenCluster(session, options)).target);
  const [refusal] = Array.isArray(found) ? found : [];
  if (refusal) refuseAt(written, [...path, "chaos", "group"], `${refusal.message} (step "${step.name}")`);
}
