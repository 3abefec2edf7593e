import type { FileSecret } from "../../../shared/engine/host.ts";
import { located } from "../../../shared/files/located.ts";
import type { Manifest } from "../../../shared/kinds/manifest.ts";
import type { Placement } from "../../../shared/kinds/placement.ts";
import { NONE } from "../../../shared/kinds/run-id.ts";
import type { WrittenVerification } from "../../../shared/kinds/verification/documents.ts";
import { verificationKind } from "../../../shared/kinds/verification/kind.ts";
import { planVerification, type PlannedStep } from "../../../shared/kinds/verification/plan.ts";
import { listSteps } from "../../../shared/kinds/verification/spec.ts";
import { namedNamespace, placementFor } from "../../configuration.ts";
import type { SessionOptions } from "../../options.ts";
import type { Session } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { checkAnalysis, checkChaosStep } from "./preflight.ts";

/** A Verification that is ready to start on one cluster. */
export interface PreparedVerification {
  readonly name: string;
  readonly placement: Placement;
  readonly manifest: Manifest;
  readonly locate: WrittenVerification["locate"];
}

/** Finds what it can of what the function would refuse, while the lines of the files are known, and says what will change. */
export async function prepare(
  given: WrittenVerification,
  session: Session,
  options: SessionOptions,
  secrets: readonly FileSecret[],
): Promise<PreparedVerification> {
  const written = { ...given, spec: { ...given.spec, namespace: namespaceOf(given, session, options) } };
  const { metadata, spec } = written;
  const clusterOptional = listSteps(spec).every(({ type }) => type === "analysis");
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
  return config.clusters[cluster]?.chaos?.dryRun
    ? said("cannot pass, since chaos is a dry run in")
    : said(`drains and destroys one node of group "${step.chaos.group}" in`);
}

function remoteNotices({ spec }: WrittenVerification, cluster: string): string[] {
  return listSteps(spec)
    .filter(({ type }) => type === "chaos")
    .map(
      ({ step }) => `Step "${step.name}" drains and destroys one node of cluster "${cluster}", unless dryRun is on.`,
    );
}
