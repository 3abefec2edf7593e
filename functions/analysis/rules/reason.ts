// An analysis's verdict in plain words. Argo's own words, in `status.message`, are in `assess.ts`.

import { counted, truncate } from "../../../shared/base/text.ts";
import { formatDuration, type Instant } from "../../../shared/base/time.ts";
import type { AnalysisRun } from "../../../shared/kinds/analysis-run/kind.ts";
import { planMetricsIfValid, type MetricPlan } from "../../../shared/kinds/analysis-run/plan.ts";
import {
  resultOf,
  wasCutShort,
  type Measurement,
  type MetricResult,
} from "../../../shared/kinds/analysis-run/status.ts";
import { isVerdict, type Explanation, type Phase } from "../../../shared/kinds/run.ts";

const MAX_METRICS = 3;
const MAX_QUERY_CHARS = 300;
const MAX_CLAUSE_CHARS = 700;

interface Absence {
  readonly value?: string;
  readonly query?: string;
  /** How long it was waited for. */
  readonly waited?: number;
}

/** The query is quoted, since the usual cause is a mistake in it. */
export function noDataReason({ name }: MetricPlan, { value = "", query = "", waited }: Absence): string {
  const answer = value.includes("NaN") ? "only NaN" : value === "[]" && query ? "no series" : "nothing";
  const text = truncate(query.replace(/\s+/g, " ").trim(), MAX_QUERY_CHARS);
  const time = waited === undefined ? "" : ` for ${formatDuration(waited)}`;
  return `${name} had no data${time}: the query returned ${answer}${text && `. Query: ${text}`}`;
}

/** What a measurement was waiting for when its run ended, if it had said. */
export function waitingReason(
  plan: MetricPlan,
  pending: Measurement,
  query: string | undefined,
  now: Instant,
): string | undefined {
  const { noData, value, message, startedAt } = pending;
  if (noData) return noDataReason(plan, { value, query, waited: now - Date.parse(startedAt) });
  return message && `${plan.name} was still waiting: ${message}`;
}

interface Metric {
  readonly plan: MetricPlan;
  readonly result: MetricResult;
}

/** The reason for a run's verdict. One that could not begin has only its message. */
export function explain(run: AnalysisRun): Explanation | undefined {
  const { status, stop } = run;
  const plans = planMetricsIfValid(run);
  const metrics = plans.flatMap((plan) => {
    const result = resultOf(status, plan.name);
    return result ? { plan, result } : [];
  });
  if (status.phase === "Successful") return { reason: passReason(plans, metrics) };

  const counting = metrics.filter(({ plan }) => !plan.dryRun);
  const culprits = counting.filter(({ result }) => result.phase === status.phase && !wasCutShort(result));
  if (culprits.length > 0) return together(culprits.map(metricExplanation));
  if (!stop || status.message !== stop.message) return undefined;

  const waits = counting.flatMap(({ plan, result }) => {
    const last = result.measurements.at(-1);
    const tells = last && wasCutShort(result) && (last.reason !== undefined || last.phase === "Error");
    return tells ? { reason: measurementReason(plan, last), noData: last.noData } : [];
  });
  if (waits.length === 0) return undefined;
  const { reason, noData } = together(waits);
  return stop.cause === "timeout"
    ? { reason: `${reason} (${stop.message})`, noData }
    : { reason: `${stop.message}; ${reason}` };
}

/** How each metric fared. One that did not count towards the verdict has no phase. */
export function metricReasons(run: AnalysisRun): ({ name: string; phase?: Phase } & Partial<Explanation>)[] {
  return planMetricsIfValid(run).map((plan) => {
    const { name, dryRun } = plan;
    const result = resultOf(run.status, name);
    if (!result || !isVerdict(result.phase) || wasCutShort(result)) return { name, reason: "it did not finish" };
    const explanation = result.phase === "Successful" ? undefined : metricExplanation({ plan, result });
    if (!dryRun) return { name, phase: result.phase, ...explanation };
    return { name, reason: `a dry run, which does not count: ${explanation?.reason ?? "it passed"}` };
  });
}

/** A metric that had data comes first. The run lacked data only if all of them did. */
function together(explanations: readonly Explanation[]): Explanation {
  const sorted = explanations.toSorted((a, b) => Number(a.noData ?? false) - Number(b.noData ?? false));
  return { reason: listed(sorted.map(({ reason }) => reason)), noData: sorted[0]?.noData };
}

function listed(clauses: readonly string[]): string {
  const more = clauses.length > MAX_METRICS ? [`and ${counted(clauses.length - MAX_METRICS, "more metric")}`] : [];
  return [...clauses.slice(0, MAX_METRICS), ...more].join("; ");
}

/** Why a metric ended without passing, by the newest of the measurements that are to blame. */
function metricExplanation({ plan, result }: Metric): Explanation {
  const {
    phase,
    count = 0,
    failed = 0,
    inconclusive = 0,
    consecutiveError = 0,
    withoutData = {},
    measurements,
  } = result;
  const sentence = (blamed: readonly Measurement[], noData: boolean, tally: string): Explanation => {
    const telling = blamed.findLast((each) => (each.noData ?? false) === noData) ?? blamed.at(-1);
    const start = telling ? measurementReason(plan, telling) : `${plan.name} did not pass`;
    return { reason: tally ? `${start} (${tally})` : start, noData: noData || undefined };
  };
  const inPhase = measurements.filter((each) => each.phase === phase);
  const overLimit = (number: number, lacking: number, limit: number, what: string): Explanation => {
    const allowed = limit === 0 ? "none is" : limit === 1 ? "1 is" : `${limit} are`;
    const some = lacking > 0 && lacking < number ? `, ${lacking} for lack of data` : "";
    const tally = `${number} of ${counted(count, "measurement")} ${what}${some}; ${allowed} allowed`;
    // It lacked data if the measurements that had some would not have been enough to end it.
    return sentence(inPhase, number - lacking <= limit, count > 1 ? tally : "");
  };

  if (phase === "Error")
    return sentence(
      inPhase,
      inPhase.at(-1)?.noData ?? false,
      consecutiveError > 1 ? `${consecutiveError} times in a row` : "",
    );
  if (phase === "Inconclusive" && inconclusive > plan.inconclusiveLimit)
    return overLimit(inconclusive, withoutData.inconclusive ?? 0, plan.inconclusiveLimit, "were inconclusive");
  if (failed > plan.failureLimit) return overLimit(failed, withoutData.failed ?? 0, plan.failureLimit, "failed");

  const lacking = (withoutData.failed ?? 0) + (withoutData.inconclusive ?? 0);
  const streak = `it needs ${plan.consecutiveSuccessLimit} passes in a row, and ended with ${result.consecutiveSuccess ?? 0}`;
  const breaks = measurements.filter((each) => each.phase !== "Successful");
  // An error breaks a streak too, and says as little about the release.
  return sentence(breaks, lacking === failed + inconclusive, streak);
}

function measurementReason({ name }: MetricPlan, { phase, reason, message, value }: Measurement): string {
  const otherwise = (): string => {
    if (phase === "Error") return `${name} could not be measured: ${message ?? "its provider failed"}`;
    const outcome = phase === "Failed" ? "failed" : "was inconclusive";
    return message
      ? `${name} ${outcome}: ${message}`
      : `${name} ${outcome}${value ? ` at ${truncate(value, 80)}` : ""}`;
  };
  return truncate(reason ?? otherwise(), MAX_CLAUSE_CHARS);
}

/** Says what passed, and then all that was let through. */
function passReason(plans: readonly MetricPlan[], metrics: readonly Metric[]): string {
  const counting = plans.filter(({ dryRun }) => !dryRun).length;
  const finished = metrics.filter(({ plan, result }) => !plan.dryRun && !wasCutShort(result)).length;
  const start =
    counting === 0
      ? "no metric counted, since each is a dry run"
      : finished === counting
        ? `${counted(counting, "metric")} passed`
        : `it was ended early, which Argo counts as a pass: ${finished} of ${counted(counting, "metric")} had finished`;
  const caveats = metrics.flatMap(caveatsOf);
  return caveats.length > 0 ? `${start}, but ${listed(caveats)}` : start;
}

function caveatsOf({ plan, result }: Metric): string[] {
  const { phase, count = 0, failed = 0, inconclusive = 0, withoutData = {}, measurements } = result;
  if (plan.dryRun) {
    const fell = isVerdict(phase) && phase !== "Successful" && !wasCutShort(result);
    return fell
      ? [`a dry-run metric, which does not count, did not: ${metricExplanation({ plan, result }).reason}`]
      : [];
  }
  const share = (number: number): string =>
    count === 1 ? "its one measurement" : `${number === count ? "all" : `${number} of`} ${count} measurements`;
  const tolerated = wasCutShort(result) ? failed : failed + inconclusive;
  const last = measurements.findLast(
    (each) => each.phase === "Failed" || (each.phase === "Inconclusive" && !wasCutShort(result)),
  );
  const example = last ? `: ${measurementReason(plan, last)}` : "";
  return [
    ...(tolerated > 0 ? [`${plan.name} fell short in ${share(tolerated)}, which its limits tolerate${example}`] : []),
    ...(withoutData.successful ? [`${plan.name} passed ${share(withoutData.successful)} with no data`] : []),
  ];
}
