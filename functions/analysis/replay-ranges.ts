// A backtest asks one query at thousands of instants. Prometheus evaluates a range query as the same query at each
// step, so one request can stand for a day of measurements.

import { earliest, SECOND, timestamp, type Instant } from "../../shared/base/time.ts";
import { HttpError } from "../../shared/egress/http.ts";
import { queryRange } from "../../shared/egress/prometheus.ts";
import type { Context, Step } from "../../shared/engine/reconciler.ts";
import { argumentValues, substitute } from "../../shared/kinds/analysis-run/arguments.ts";
import type { AnalysisRun } from "../../shared/kinds/analysis-run/kind.ts";
import { planMetrics, type MetricPlan } from "../../shared/kinds/analysis-run/plan.ts";
import { queryClusterOf } from "../../shared/kinds/analysis-run/query-cluster.ts";
import type { Metric } from "../../shared/kinds/analysis-run/spec.ts";
import { inFlight, resultOf, type AnalysisStatus } from "../../shared/kinds/analysis-run/status.ts";
import { isVerdict, keyOf } from "../../shared/kinds/run.ts";
import { asksForSigv4, headersOf, type ProviderContext, type Reading } from "./providers/provider.ts";
import { providerOf, type ConfiguredProvider } from "./providers/providers.ts";
import { plainFloat, reading } from "./providers/results.ts";
import { assess, hasUnsuccessfulMetric } from "./rules/assess.ts";
import {
  assessProviderResult,
  metricDueAt,
  withMeasurements,
  type MeasurementResult,
  type NewMeasurement,
} from "./rules/measurement.ts";
import { MASK, redacted } from "./rules/redact.ts";
import { trim } from "./rules/trim.ts";
import { readSecrets } from "./secrets.ts";
import type { AnalysisDependencies } from "./step.ts";

/** A day of minutes. Prometheus allows 11,000, but a heavy query over that many would run into its other limits. */
const POINTS_IN_A_RANGE = 1440;
/** Nothing is stored between these steps, so a status is trimmed only this often, and at its end. */
const MEASUREMENTS_BETWEEN_TRIMS = 100;
/** These read the range itself, so they mean something else in a range query. `5i` is five steps in MetricsQL. */
const READS_THE_RANGE = /\b(?:start|end|step|range)\s*\(\s*\)|\b(?:range|running)_\w+\s*\(|[[:]\s*\d+i\b/i;

interface BacktestSpan {
  readonly from: Instant;
  readonly to: Instant;
  /** The time between starts. */
  readonly every: number;
}

/** Gives what the reconciler's step would, or `undefined` if a measurement that is due has to be asked for by itself. */
export type RangeStep = (run: AnalysisRun, context: Context) => Promise<Step<AnalysisStatus> | undefined>;

type Measure = (at: Instant, status: AnalysisStatus) => Promise<NewMeasurement | undefined>;

/** For the runs of one backtest, which differ only in when they start. */
export function rangeStep(span: BacktestSpan, dependencies: AnalysisDependencies): RangeStep {
  let prepared: Promise<Map<MetricPlan, Measure>> | undefined;
  return async (run, context) => {
    if (run.stop || run.spec.terminate || hasUnsuccessfulMetric(run.status)) return undefined;
    const measures = await (prepared ??= measuresOf(run, context, span, dependencies));
    const plans = [...measures.keys()];
    const now = context.now();
    const before = { startedAt: run.status.startedAt ?? timestamp(now), ...run.status };

    const due = [...measures].filter(([plan]) => (metricDueAt(plan, before) ?? Infinity) <= now);
    const taken = await Promise.all(due.map(([, measure]) => measure(now, before)));
    if (!taken.every((measurement) => measurement !== undefined)) return undefined;

    const status = assess(plans, withMeasurements(plans, before, taken), undefined, now);
    if (isVerdict(status.phase)) return { status: trim(plans, status) };
    const isLong = ({ name, retention }: MetricPlan): boolean =>
      (resultOf(status, name)?.measurements.length ?? 0) > retention + MEASUREMENTS_BETWEEN_TRIMS;
    const wakeAt = hasUnsuccessfulMetric(status) ? now : earliest(plans.map((plan) => metricDueAt(plan, status)));
    return { status: plans.some(isLong) ? trim(plans, status) : status, wakeAt };
  };
}

async function measuresOf(
  run: AnalysisRun,
  context: Context,
  span: BacktestSpan,
  { environment, newProviderContext }: AnalysisDependencies,
): Promise<Map<MetricPlan, Measure>> {
  const { args = [], metrics } = run.spec;
  const via = queryClusterOf(keyOf(run.id), run.annotations, context.config);
  const byArgument = await readSecrets(args, { ...keyOf(run.id), context }, environment);
  const secrets = [...byArgument.values()];
  const filled = substitute(metrics, argumentValues(args, byArgument));
  const masked = substitute(metrics, argumentValues(args, new Map([...byArgument.keys()].map((name) => [name, MASK]))));

  const measures = new Map<MetricPlan, Measure>();
  for (const plan of planMetrics(run)) {
    const metric = filled[plan.index] ?? plan.metric;
    const provider = await providerOf(metric.provider);
    const { metadata } = await providerOf((masked[plan.index] ?? plan.metric).provider);
    const contextAt = (time: Instant): ProviderContext =>
      newProviderContext({ run, metric, taken: 0, via, secrets, context: { ...context, now: () => time } });
    const readingAt = readingsOf({ metric, provider, contextAt, span, step: plan.interval || span.every });
    const judge = judgeOf({ plan, metric, query: provider.query, shape: provider.shape });
    measures.set(plan, async (at, status) => {
      const found = await readingAt(at);
      if (!found) return undefined;
      const startedAt = inFlight(resultOf(status, plan.name))?.startedAt ?? timestamp(at);
      const measurement = { ...judge(found, at), startedAt };
      return { metric: plan.name, measurement: redacted(measurement, secrets), metadata };
    });
  }
  return measures;
}

/** Judging is most of a backtest's work, and a counter of errors or restarts gives the same value for hours on end. */
function judgeOf(
  query: Parameters<typeof assessProviderResult>[1],
): (found: Reading, at: Instant) => MeasurementResult {
  const readsClock = /\bnow\b/.test(`${query.metric.successCondition} ${query.metric.failureCondition}`);
  let last: { found: Reading; result: MeasurementResult } | undefined;
  return (found, at) => {
    const isSame = !readsClock && last?.found.value === found.value && last.found.metadata === found.metadata;
    if (isSame && last?.result.finishedAt) return { ...last.result, finishedAt: timestamp(at) };
    last = { found, result: assessProviderResult(found, query, at) };
    return last.result;
  };
}

interface RangeSource {
  readonly metric: Metric;
  readonly provider: ConfiguredProvider;
  readonly contextAt: (time: Instant) => ProviderContext;
  readonly span: BacktestSpan;
  readonly step: number;
}

/** One for each step of a range. It is missing where the range cannot stand for an instant query. */
type Readings = readonly (Reading | undefined)[];

/** Fetches each range once, when a time in it is first asked for. */
function readingsOf(source: RangeSource): (at: Instant) => Promise<Reading | undefined> {
  const { span, step } = source;
  const ranges = new Map<Instant, Promise<Readings>>();
  return async (at) => {
    if (at > span.to) return undefined;
    const index = Math.floor((at - span.from) / step) % POINTS_IN_A_RANGE;
    const start = at - index * step;
    const range =
      ranges.get(start) ??
      fetchRange(source, start).catch((error: unknown) => {
        // The reconciler's own step then asks, and deals with any fault. After a rate limit the range is tried again.
        if (error instanceof HttpError && error.retryAfterMs !== undefined) ranges.delete(start);
        return [];
      });
    ranges.set(start, range);
    return (await range)[index];
  };
}

async function fetchRange(source: RangeSource, start: Instant): Promise<Readings> {
  const { metric, provider, contextAt, span, step } = source;
  const { address, query, rangeQuery, timeout, insecure, headers, authentication } = metric.provider.prometheus ?? {};
  if (!query || rangeQuery || READS_THE_RANGE.test(query) || provider.problems?.length) return [];
  const { http, environment } = contextAt(start);
  const server = {
    address: address || (environment.env.ARGO_ROLLOUTS_PROMETHEUS_ADDRESS ?? ""),
    insecure,
    timeoutMs: timeout && timeout * SECOND,
    headers: headersOf(headers),
    authentication: { ...authentication, sigv4: asksForSigv4(authentication) ? authentication?.sigv4 : undefined },
  };
  const length = Math.min(POINTS_IN_A_RANGE, Math.floor((span.to - start) / step) + 1);
  const { series, warnings } = await queryRange(http, server, query, {
    start,
    end: start + (length - 1) * step,
    stepMs: step,
  });

  const valuesAt = Array.from({ length }, (): number[] => []);
  for (const { at, value } of series.flatMap(({ samples }) => samples)) {
    const values = valuesAt[(at - start) / step];
    // A caching frontend may move the points to multiples of the step.
    if (!values) return [];
    values.push(value);
  }
  const metadata = warnings.length > 0 ? { warnings: warnings.map((line) => `"${line}"`).join(", ") } : undefined;
  const readings = valuesAt.map((values) => {
    // A range sorts its series by their labels, and an instant query does not, so `result[0]` could be another.
    if (values.length > 1) return undefined;
    const text = values.map(plainFloat).join(",");
    if (!provider.results.includes("number")) return reading(values, `[${text}]`, metadata);
    return values.length === 1 ? reading(values[0], text, metadata) : undefined;
  });

  // Not every server that speaks this API evaluates the two alike: some downsample a range, or end a series sooner in
  // one. So a point with data, and the first without any after it, are also measured as a run would measure them.
  const withData = valuesAt.findIndex((values) => values.length === 1);
  const afterData = valuesAt.findIndex((values, index) => index > withData && values.length === 0);
  for (const index of [withData, afterData].filter((found) => found >= 0)) {
    const alone = await provider.measure(contextAt(start + index * step));
    if (alone.type !== "reading" || digitsOf(alone.result) !== digitsOf(readings[index]?.result)) return [];
  }
  return readings;
}

/** Without the last few digits, which in a sum depend on the order of its terms. */
function digitsOf(result: unknown): string {
  return JSON.stringify([result], (_, value: unknown) => (typeof value === "number" ? value.toPrecision(12) : value));
}
