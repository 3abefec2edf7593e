import { lint } from "../../../functions/analysis/lint/lint.ts";
import { readSecrets } from "../../../functions/analysis/secrets.ts";
import type { Cluster } from "../../../shared/cluster/cluster.ts";
import type { FileSecret } from "../../../shared/engine/host.ts";
import { InvalidInput } from "../../../shared/errors.ts";
import type { LocalAccess } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { findingLine } from "../../views/finding.ts";
import { locatedError, type PreparedAnalysis } from "./subject.ts";

/** Refuses an analysis that could only end as Error, and warns of one that may not do what was meant. */
export async function preflight(
  analysis: PreparedAnalysis,
  session: LocalAccess & { url?: string },
  secrets: readonly FileSecret[],
): Promise<void> {
  const findings = await lint(analysis);
  // The other errors rest on what we expect of a provider or a cluster. Those get to answer, as they would in Argo.
  const errors = findings.filter(({ rule }) => rule === "broken-condition");
  if (errors.length > 0) throw locatedError(errors, analysis.whereIs);
  // Behind a URL the function reads the Secrets, with rights that the user need not have.
  if (!session.url) await checkSecrets(analysis, session, secrets);
  note(...findings.map((finding) => findingLine(analysis.whereIs(finding.path), finding)));
}

async function checkSecrets(analysis: PreparedAnalysis, session: LocalAccess, secrets: readonly FileSecret[]): Promise<void> {
  const { placement, spec, whereIs } = analysis;
  const cluster = (name = placement.cluster): Promise<Cluster> => session.cluster(name);
  const context = { cluster, config: session.config, signal: new AbortController().signal };
  try {
    await readSecrets(spec.args ?? [], { ...placement, context }, { deployed: false, env: session.env, secrets });
  } catch (error) {
    throw error instanceof InvalidInput ? locatedError(error.problems, whereIs) : error;
  }
}
