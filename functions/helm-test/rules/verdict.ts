import type { RunEvent } from "../../../shared/engine/reconciler.ts";
import type { HelmTest } from "../../../shared/kinds/helm-test/kind.ts";
import { nothingRan, type Condition, type HelmTestStatus } from "../../../shared/kinds/helm-test/status.ts";
import { keyOf } from "../../../shared/kinds/run-id.ts";
import { stoppedStatus, type Verdict } from "../../../shared/kinds/run.ts";
import { counted, truncate } from "../../../shared/text.ts";
import { kubernetesTimestamp, type Instant } from "../../../shared/units/time.ts";
import { afterFailure, NO_FAILURES, summarize, testHooksOf } from "./flux.ts";

const MAX_DETAIL_CHARS = 1500;

/** The status of a run whose hooks are about to begin. */
export function awaitingTests(run: HelmTest, status: HelmTestStatus, now: Instant): HelmTestStatus {
  const message = `Helm ${releaseTitle(run, status)} is awaiting tests`;
  const conditions = conditionsOf(run, { status: "Unknown", reason: "AwaitingTests", message }, now);
  return { ...status, phase: "Running", message: undefined, conditions };
}

/** The verdict comes from this run's own hooks, and from nothing that an earlier run left in storage. */
export function conclude(run: HelmTest, status: HelmTestStatus, now: Instant): HelmTestStatus {
  const { flux } = run.spec;
  const { phase, detail } = verdictOf(run, status);
  const ended = { ...status, ...(flux?.counters ?? NO_FAILURES), phase, testHooks: testHooksOf(status.hooks ?? []) };
  const said = (verb: string): string => `Helm test ${verb} for ${releaseTitle(run, status)}: ${detail}`;

  if (phase === "Successful") {
    const message = said("succeeded");
    const conditions = conditionsOf(run, { status: "True", reason: "TestSucceeded", message }, now);
    const caveat = `${ended.hooks?.length ? ", but no Pod or Job" : ""}, so nothing was tested`;
    return { ...ended, conditions, message: nothingRan(ended) ? message + caveat : message };
  }
  // Flux gives up on this error before it has counted or marked anything.
  if (status.trouble?.reason === "NoLatestRelease")
    return { ...ended, conditions: summarize(flux, undefined), message: detail };
  if (phase === "Inconclusive" && !status.trouble) {
    const message = said("stopped");
    return {
      ...ended,
      message,
      conditions: conditionsOf(run, { status: "Unknown", reason: "TestStopped", message }, now),
    };
  }
  const conditions = conditionsOf(run, { status: "False", reason: "TestFailed", message: said("failed") }, now);
  const message = said(phase === "Inconclusive" ? "abandoned" : "failed");
  return { ...ended, ...afterFailure(flux, phase === "Failed"), conditions, message };
}

/** What a rule on the bus, or a reader of Kubernetes Events, should hear besides the verdict. */
export function warningEvents(run: HelmTest, status: HelmTestStatus): RunEvent[] {
  const subject = releaseTitle(run, status);
  if (nothingRan(status)) return [{ type: "NothingTested", message: `No test Pod or Job ran for ${subject}` }];
  const { remediation } = status;
  if (!remediation) return [];
  const message = `The failed test of ${subject} calls for remediation (${remediation}). Flux does not know of this test, and will not remediate`;
  return [{ type: "RemediationRequired", message, data: { remediation } }];
}

function verdictOf({ stop }: HelmTest, { hooks, trouble }: HelmTestStatus): { phase: Verdict; detail: string } {
  const failures = (hooks ?? []).filter(({ phase }) => phase === "Failed").map(({ message }) => message);
  if (failures.length > 0) {
    const detail = [...failures, ...(trouble ? [trouble.message] : [])].join("; ");
    return { phase: "Failed", detail: truncate(detail, MAX_DETAIL_CHARS) };
  }
  if (trouble) return { phase: trouble.reason === "Superseded" ? "Inconclusive" : "Error", detail: trouble.message };
  if (stop) return { phase: stoppedStatus(stop).phase, detail: stop.message };
  if (!hooks?.every(({ phase }) => phase === "Succeeded")) return { phase: "Error", detail: "not every hook ran" };
  const count = counted(hooks.length, "test hook");
  return { phase: "Successful", detail: hooks.length === 0 ? "no test hooks" : `${count} completed successfully` };
}

function conditionsOf({ spec }: HelmTest, testSuccess: Omit<Condition, "type">, now: Instant): Condition[] {
  const stamp = { observedGeneration: spec.flux?.generation, lastTransitionTime: kubernetesTimestamp(now) };
  return summarize(spec.flux, { type: "TestSuccess", ...testSuccess, ...stamp });
}

/** As in `release shop/demo.v3 with chart demo@1.2.0`, or as much of that as is known. */
function releaseTitle({ id, spec }: HelmTest, { release }: HelmTestStatus): string {
  const version = release?.version ?? spec.revision;
  const chart = release?.chart ?? spec.flux?.chart;
  return [
    spec.manifests ? "rendered release" : "release",
    `${keyOf(id).namespace}/${spec.release}${version === undefined ? "" : `.v${version}`}`,
    ...(chart ? [`with chart ${chart.name}@${chart.version}`] : []),
  ].join(" ");
}
