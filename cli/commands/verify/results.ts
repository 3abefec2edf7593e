import type { RunObject } from "../../../shared/kinds/run-object.ts";
import type { Verification } from "../../../shared/kinds/verification/kind.ts";
import { mapSteps, withoutManifests, type VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import type { VerificationStatus } from "../../../shared/kinds/verification/status.ts";
import { EXIT, type ExitCode } from "../../exit.ts";
import type { FollowedRun } from "../../follow.ts";
import type { OutputOptions } from "../../options.ts";
import type { Session } from "../../session.ts";
import { note, print, printData } from "../../terminal/output.ts";
import { paint, painted, plain, table } from "../../terminal/text.ts";
import { showRun } from "../../views/show-run.ts";
import { verificationView } from "../../views/verification.ts";
import type { PreparedVerification } from "./prepare.ts";

/** How a Verification fared on one cluster. */
export interface VerificationResult {
  readonly name: string;
  readonly cluster: string;
  readonly status: VerificationStatus;
  readonly exit: ExitCode;
  /** Both are absent if it could not be started or followed. */
  readonly run?: Verification;
  readonly object?: RunObject;
}

const WORST_FIRST = [EXIT.interrupted, EXIT.failed, EXIT.error, EXIT.usage, EXIT.inconclusive, EXIT.ok];

export function verificationResult(
  { name, placement: { cluster } }: PreparedVerification,
  { run, object, exit }: FollowedRun<VerificationSpec, VerificationStatus>,
): VerificationResult {
  // Rendered hooks may hold secrets, which must not reach a CI log.
  const printable = { ...object, spec: mapSteps(run.spec, withoutManifests) };
  return { name, cluster, run, object: printable, status: run.status, exit: run.status.refused ? EXIT.usage : exit };
}

export function withoutRun(
  { name, placement: { cluster } }: PreparedVerification,
  cause: "interrupted" | "usage" | "error",
  message: string,
): VerificationResult {
  const phase = cause === "interrupted" ? "Inconclusive" : "Error";
  return { name, cluster, status: { phase, message }, exit: EXIT[cause] };
}

export function exitOf(results: readonly VerificationResult[]): ExitCode {
  return WORST_FIRST.find((code) => results.some(({ exit }) => exit === code)) ?? EXIT.error;
}

/** One cluster's run is printed as any run is. Several are a list, or end with a line for each. */
export async function showResults(
  session: Session,
  results: readonly VerificationResult[],
  options: OutputOptions,
): Promise<void> {
  const [only] = results;
  if (results.length === 1 && only?.object) return showRun(session.api, only.object, verificationView, options);

  const rows = results.map(({ cluster, status, run }) => [
    cluster,
    painted(status.phase),
    plain(run?.reason ?? status.message ?? ""),
  ]);
  const verdicts = table(["CLUSTER", "VERDICT", ""], rows);
  if (options.output) {
    note(...verdicts);
    return printData({ items: results.flatMap(({ object }) => object ?? []) }, options.output);
  }
  for (const { cluster, object } of results) {
    if (!object) continue;
    print(paint.bold(`Cluster ${cluster}`));
    await showRun(session.api, object, verificationView, options);
    print("");
  }
  print(...verdicts);
}
