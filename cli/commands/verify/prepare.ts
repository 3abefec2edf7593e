import { InvalidInput } from "../../../shared/base/errors.ts";
import { nameOfGroup } from "../../../shared/config/chaos.ts";
import type { FileSecret } from "../../../shared/engine/reconciler.ts";
import { planMetrics } from "../../../shared/kinds/analysis-run/plan.ts";
import { parseTemplateSpec, type Argument } from "../../../shared/kinds/analysis-run/spec.ts";
import { templateTitle } from "../../../shared/kinds/analysis-run/templates.ts";
import type { Placement } from "../../../shared/kinds/kind.ts";
import type { Manifest } from "../../../shared/kinds/manifest.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import { analysisOf, clusterTemplates, templatePath } from "../../../shared/kinds/verification/analysis.ts";
import { verificationKind } from "../../../shared/kinds/verification/kind.ts";
import { planRollback, planVerification, type PlannedStep } from "../../../shared/kinds/verification/plan.ts";
import { listSteps, type VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import { titleOf } from "../../../shared/kubernetes/workloads.ts";
import { located, positionText, refuseAt } from "../../../shared/manifests/located.ts";
import {
  VERIFICATION_FILES,
  verificationIn,
  type WrittenVerification,
} from "../../../shared/manifests/verification.ts";
import { namedNamespace, placementFor } from "../../configuration.ts";
import type { SessionOptions } from "../../options.ts";
import { readDocuments } from "../../read-documents.ts";
import type { Session } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { plain } from "../../terminal/text.ts";
import { sortDocuments } from "../analyze/files.ts";
import { preflight } from "../analyze/preflight.ts";
import { requireDeclared, type Locate } from "../analyze/prepared.ts";

/** The Verification in the files, with the values of `--arg` in its spec. */
export async function readVerification(
  paths: readonly string[],
  given: readonly Argument[],
): Promise<{ written: WrittenVerification; secrets: readonly FileSecret[] }> {
  if (paths.length === 0) throw new InvalidInput("name the file that holds the Verification");
  const documents = await readDocuments(paths, VERIFICATION_FILES);
  const written = verificationIn(documents, paths);
  const { secrets } = sortDocuments(documents.filter(({ kind }) => kind === "Secret"));
  for (const { template, document } of written.unused) {
    const place = positionText(document.locate(["metadata", "name"]));
    note(`${place}  warning: no step names ${template.kind} "${template.metadata.name}", so it is left out`);
  }
  const args = argumentsWith(written.spec, given);
  const unfilled = args.findIndex(({ value }) => value === undefined);
  const name = args[unfilled]?.name;
  if (name !== undefined)
    refuseAt(written, ["spec", "args", unfilled], `"${name}" has no value. Give --arg ${name}=VALUE`);
  return { written: { ...written, spec: { ...written.spec, args } }, secrets };
}

/** Every `--arg` must be declared, here or by a given template. */
function argumentsWith(
  { args = [], templates = [] }: VerificationSpec,
  given: readonly Argument[],
): NonNullable<VerificationSpec["args"]> {
  const declared = [...args, ...templates.flatMap(({ spec }) => parseTemplateSpec(spec).args ?? [])];
  requireDeclared(given, declared, ' Add it to the Verification\'s "args".');
  const values = new Map([...args, ...given].map(({ name, value }) => [name, value]));
  return [...values].map(([name, value]) => ({ name, value }));
}

/** A Verification that is ready to start on one cluster. */
export interface PreparedVerification {
  readonly name: string;
  readonly placement: Placement;
  readonly manifest: Manifest;
  readonly locate: WrittenVerification["locate"];
}

/** Validates as much as possible while the files' lines are known, and tells the user what the steps will change. */
export async function prepare(
  given: WrittenVerification,
  session: Session,
  options: SessionOptions,
  secrets: readonly FileSecret[],
): Promise<PreparedVerification> {
  const written = { ...given, spec: { ...given.spec, namespace: namespaceOf(given, session, options) } };
  const { metadata, spec } = written;
  const clusterOptional = !spec.onFailure && listSteps(spec).every(({ type }) => type === "analysis");
  const kind = { ...verificationKind, clusterOptional: clusterOptional || options.cluster === NONE };
  const placement = placementFor(session, options, kind);
  const { cluster } = placement;

  // Behind a URL the configuration is the stack's, and so are the credentials.
  if (session.url) note(...remoteNotices(written, cluster));
  else {
    const plan = located(written, () => planVerification(spec, { config: session.config, cluster }));
    // A run would try for minutes, which nobody at a terminal wants to sit through.
    if (!clusterOptional) await (await session.cluster(cluster)).request({ method: "GET", path: "/api" });
    for (const planned of plan) {
      if (planned.type === "analysis") await checkAnalysis(planned, written, session, secrets);
      if (planned.type === "chaos") await checkChaosStep(planned, written, session, { ...options, cluster });
    }
    note(...plan.flatMap((planned) => noticeOf(planned, session)));
    const target = planRollback(spec, plan, { config: session.config, cluster })?.target;
    if (target && session.config.clusters[cluster]?.rollback?.dryRun === false)
      note(`If it fails, ${titleOf(target)} in cluster "${cluster}" is rolled back.`);
  }

  const name = metadata.name ?? metadata.generateName ?? "";
  const { apiVersion, name: kindName } = verificationKind;
  const manifest = { apiVersion, kind: kindName, metadata: { ...metadata, namespace: undefined }, spec };
  return { name, placement, manifest, locate: (path) => written.locate(path) };
}

function namespaceOf(written: WrittenVerification, session: Session, options: SessionOptions): string | undefined {
  return namedNamespace(options, written.spec.namespace ?? written.metadata.namespace) ?? session.contextNamespace;
}

function noticeOf({ step, placement: { cluster, namespace } }: PlannedStep, { config }: Session): string[] {
  const said = (what: string): string[] => [`Step "${step.name}" ${what} cluster "${cluster}".`];
  if (step.helmTest) return said(`runs the tests of ${step.helmTest.release} in namespace "${namespace}" of`);
  if (!step.chaos) return [];
  const [{ group }, chaos] = [step.chaos, config.clusters[cluster]?.chaos];
  if (chaos?.dryRun) return said("cannot pass, since chaos is a dry run in");
  const { pods, zone, fault } = chaos?.groups.find((entry) => nameOfGroup(entry) === group) ?? {};
  if (pods ?? zone) return said(pods ? `kills pods of ${pods} in` : `drains zone ${zone ?? ""} of`);
  return said(`${fault === "terminate" ? "" : "drains and "}destroys one node of group "${group}" in`);
}

function remoteNotices({ spec }: WrittenVerification, cluster: string): string[] {
  return listSteps(spec)
    .filter(({ type }) => type === "chaos")
    .map(
      ({ step }) => `Step "${step.name}" drains and destroys one node of cluster "${cluster}", unless dryRun is on.`,
    );
}

/** Checks an analysis step's templates, conditions and Secrets, as `analyze` does before it starts. */
async function checkAnalysis(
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

  const metrics = planMetrics(analysis);
  const endless = metrics.find((metric) => metric.count === Infinity && metric.consecutiveSuccessLimit === Infinity);
  if (endless) note(`Step "${step.name}" cannot pass, since metric "${plain(endless.name)}" has no count.`);
  if (metrics.some(({ metric }) => metric.provider.job))
    note(`Step "${step.name}" makes Jobs in namespace "${placement.namespace}" of cluster "${placement.cluster}".`);
}

/** The drill would refuse a misspelt group too, but only after every step before it. */
async function checkChaosStep(
  { step, path }: PlannedStep,
  written: WrittenVerification,
  session: Session,
  options: SessionOptions,
): Promise<void> {
  const [{ connectChosenCluster }, { findGroup }] = await Promise.all([
    import("../chaos/cluster.ts"),
    import("../../../functions/chaos/index.ts"),
  ]);
  const found = await findGroup(step.chaos?.group ?? "", (await connectChosenCluster(session, options)).target);
  const [refusal] = Array.isArray(found) ? found : [];
  if (refusal) refuseAt(written, [...path, "chaos", "group"], `${refusal.message} (step "${step.name}")`);
}
