import { Command } from "commander";
import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { rollbackConfig } from "../../shared/config/capabilities.ts";
import type { Argument } from "../../shared/kinds/analysis-run/spec.ts";
import { listSteps } from "../../shared/kinds/verification/spec.ts";
import { withEachCluster, type Configuration } from "../configuration.ts";
import { exitWith } from "../exit.ts";
import { follow } from "../follow.ts";
import { onInterrupt } from "../interrupt.ts";
import {
  argument,
  duration,
  repeated,
  withRunOptions,
  type OutputOptions,
  type ReportOptions,
  type SessionOptions,
} from "../options.ts";
import { withSession, type Session } from "../session.ts";
import { verificationView } from "../views/verification.ts";
import { prepare, readVerification, type PreparedVerification } from "./verify/prepare.ts";
import { writeVerificationReports } from "./verify/report.ts";
import { exitOf, showResults, verificationResult, withoutRun, type VerificationResult } from "./verify/results.ts";

interface Options extends Omit<SessionOptions, "cluster">, OutputOptions, ReportOptions {
  readonly cluster?: readonly string[];
  readonly filename?: readonly string[];
  readonly arg?: readonly Argument[];
  readonly timeout?: string;
  readonly rollback?: boolean;
  readonly storeManifests?: boolean;
}

export function verifyCommand(): Command {
  const command = new Command("verify")
    .description("Run a Verification: health, Helm tests, analysis and drills, to one verdict")
    .argument("[files...]", 'a Verification, with any templates and Secrets that it needs; "-" is standard input')
    .option("-f, --filename <file>", "another way to name a file, as with kubectl; may be repeated", repeated)
    .option("--arg <name=value>", "an argument's value; may be repeated", argument)
    .option("--timeout <duration>", "stop the run after this long, as Inconclusive", duration)
    .option("--rollback", "if it fails, carry out its onFailure.rollback, which is otherwise a dry run")
    .option("--store-manifests", "with --url: agree that rendered test hooks are stored with the run");
  withRunOptions(command);
  const cluster = command.options.find(({ long }) => long === "--cluster")?.argParser(repeated);
  if (cluster) cluster.description += "; may be repeated, and the worst verdict counts";
  return command.action(verify);
}

async function verify(positional: readonly string[], { cluster: named = [], ...options }: Options): Promise<void> {
  const clusters = [...new Set(named)];
  if (clusters.length > 1 && options.context !== undefined)
    throw new InvalidInput(
      "--context cannot be used with several clusters. Set each one's kubeconfig.context in the configuration",
    );
  const { written, secrets } = await readVerification([...positional, ...(options.filename ?? [])], options.arg ?? []);
  if (options.url && !options.storeManifests && listSteps(written.spec).some(({ step }) => step.helmTest?.manifests)) {
    throw new InvalidInput(
      "with --url, rendered test hooks are stored with the run, and any secret in them too. Add --store-manifests if they hold none, or run without --url",
    );
  }

  if (options.rollback && options.url)
    throw new InvalidInput(
      "--rollback cannot be used with --url, where rollback.dryRun in the stack's configuration decides",
    );
  if (options.rollback && !written.spec.onFailure)
    throw new InvalidInput(
      "--rollback needs the Verification to say what to undo, as in onFailure: { rollback: { workload: deployment/NAME } }",
    );

  const adjust = options.rollback ? withRollbackOn : undefined;
  await withSession({ ...options, cluster: clusters[0] }, { secrets, adjust }, async (session) => {
    const requests: PreparedVerification[] = [];
    for (const cluster of clusters.length > 0 ? clusters : [undefined])
      requests.push(await prepare(written, session, { ...options, cluster }, secrets));
    const hasDrill = listSteps(written.spec).some(({ type }) => type === "chaos");
    const results = await runAll(session, requests, { inTurn: hasDrill, timeout: options.timeout });

    await showResults(session, results, options);
    writeVerificationReports(options, results);
    exitWith(exitOf(results));
  });
}

function withRollbackOn(configuration: Configuration): Configuration {
  return withEachCluster(configuration, (cluster) => ({
    ...cluster,
    workloadHealth: cluster.workloadHealth ?? {},
    rollback: rollbackConfig.parse({ ...cluster.rollback, dryRun: false }),
  }));
}

/** Clusters go at once, but for drills: the fleet's limit on those would refuse all but the first. */
async function runAll(
  session: Session,
  requests: readonly PreparedVerification[],
  { inTurn, timeout }: { inTurn: boolean; timeout?: string },
): Promise<VerificationResult[]> {
  using interrupt = onInterrupt();
  const several = requests.length > 1;

  async function run(request: PreparedVerification): Promise<VerificationResult> {
    if (interrupt.happened) return withoutRun(request, "interrupted", "it was not started");
    const label = several ? request.placement.cluster : undefined;
    try {
      return verificationResult(request, await follow(session, { ...request, view: verificationView, timeout, label }));
    } catch (error) {
      // The other clusters' runs are under way, and their verdicts are still wanted.
      if (!several) throw error;
      return withoutRun(request, error instanceof InvalidInput ? "usage" : "error", messageOf(error));
    }
  }

  if (!inTurn) return await Promise.all(requests.map(run));
  const results: VerificationResult[] = [];
  for (const request of requests) results.push(await run(request));
  return results;
}
