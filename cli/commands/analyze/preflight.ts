import { lint, readSecrets } from "../../../functions/analysis/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import type { FileSecret } from "../../../shared/engine/reconciler.ts";
import type { Cluster } from "../../../shared/kubernetes/cluster.ts";
import type { LocalAccess } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { findingLine } from "../../views/finding.ts";
import { locatedError, type PreparedAnalysis } from "./prepared.ts";

/** Refuses an analysis that could only end as Error, and warns of one that may not do what was meant. */
export async function preflight(
  analysis: PreparedAnalysis,
  session: LocalAccess & { url?: string },
  secrets: readonly FileSecret[],
): Promise<void> {
  const findings = await lint(analysis);
  // Only a broken condition or query is fatal. The other errors are predictions about a provider or a cluster, so the
  // run is allowed to try.
  const errors = findings.filter(({ rule }) => rule === "broken-condition" || rule === "broken-query");
  if (errors.length > 0) throw locatedError(errors, analysis.whereIs);
  // Behind a URL the function reads the Secrets, with permissions that the user need not have.
  if (!session.url) await checkSecrets(analysis, session, secrets);
  note(...findings.map((finding) => findingLine(analysis.whereIs(finding.path), finding)));
}

async function checkSecrets(
  analysis: PreparedAnalysis,
  session: LocalAccess,
  secrets: readonly FileSecret[],
): Promise<void> {
  const { placement, spec, whereIs } = analysis;
  const cluster = (name = placement.cluster): Promise<Cluster> => session.cluster(name);
  const context = { cluster, config: session.config, signal: new AbortController().signal };
  try {
    await readSecrets(spec.args ?? [], { ...placement, context }, { deployed: false, env: session.env, secrets });
  } catch (error) {
    throw error instanceof InvalidInput ? locatedError(error.problems, whereIs) : error;
  }
}
