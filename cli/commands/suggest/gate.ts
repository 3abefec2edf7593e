import { MINUTE, type Instant } from "../../../shared/base/time.ts";
import { fetchHighestBucket, fetchSamples, findSeries, type Found, type History } from "./history.ts";
import {
  comparisonSignals,
  MIN_REQUESTS,
  requestSignals,
  requestsQuery,
  restartSignals,
  type Signal,
  type Traffic,
} from "./signals.ts";
import {
  ANY_HASH,
  KUBE_STATE_METRICS,
  matches,
  revisionPattern,
  selector,
  type Matchers,
  type RequestSource,
  type Scope,
  type Source,
  type Workload,
} from "./sources.ts";
import { MIN_DAYS, thresholdOf, usualPeak } from "./thresholds.ts";

export const CANARY_HASH = "canary-hash";
export const STABLE_HASH = "stable-hash";

export interface GateRequest {
  readonly workload: Workload;
  /** The first of these that has enough of the workload's history is used. */
  readonly sources: readonly RequestSource[];
  /** Added to every selector, such as the cluster in a Prometheus that holds several. */
  readonly labels: Matchers;
  /** Whether to measure only a Rollout's new pods, and compare them with the stable ones. */
  readonly canary: boolean;
}

export interface Check extends Signal {
  /** Absent for a comparison that had no history. */
  readonly peak?: number;
  readonly threshold: number;
}

interface Gate {
  /** None, if the history allows no gate that could fail. */
  readonly checks: readonly Check[];
  /** What was found for each source that was tried, and what was left out. */
  readonly notes: readonly string[];
  /** From when every source that is used has series. */
  readonly since: Instant;
}

/** Finds the workload's signals in a history, and a threshold for each. */
export async function learnGate(history: History, request: GateRequest): Promise<Gate> {
  const parts: Gate[] = [];
  for (const source of request.sources) {
    const part = await learnFrom(history, request, source, (found) =>
      signalsOfRequests(history, request, source, found),
    );
    parts.push(part);
    if (part.checks.length > 0) break;
  }
  parts.push(
    await learnFrom(history, request, KUBE_STATE_METRICS, (found) => {
      // A container that keeps crashing is restarted at least every five minutes.
      const window = Math.max(5 * MINUTE, windowFor(found));
      return restartSignals({ matchers: measuredPods(found, request), window }, found.podLabel ?? "pod");
    }),
  );
  return {
    checks: parts.flatMap(({ checks }) => checks),
    notes: parts.flatMap(({ notes }) => notes),
    since: Math.max(...parts.map(({ since }) => since)),
  };
}

async function learnFrom(
  history: History,
  request: GateRequest,
  source: Source,
  signalsOf: (found: Found) => Signal[] | Promise<Signal[]>,
): Promise<Gate> {
  const found = await findSeries(history, source, scopesOf(source, request));
  if (typeof found === "string") return { checks: [], notes: [`${source.title}: ${found}.`], since: history.from };

  const signals = await signalsOf(found);
  const learned = await Promise.all(signals.map((signal) => learnCheck(history, signal)));
  const usable = learned.filter((check) => typeof check !== "string");
  // Without a history of the requests themselves, nothing shows that a comparison of them would ever have data.
  const checks = usable.some(({ standIn }) => !standIn) ? usable : [];
  const notes = [
    `${source.title}: found ${selector(source.counter, found.matchers)}.`,
    ...[found.caveat ?? [], learned.filter((check) => typeof check === "string")].flat().map((line) => `  ${line}`),
  ];
  return { checks, notes, since: checks.length > 0 ? found.firstSeen : history.from };
}

function scopesOf(source: Source, { workload, labels, canary }: GateRequest): Scope[] {
  const scopes = source.scopes(workload).map((scope) => ({ ...scope, matchers: { ...scope.matchers, ...labels } }));
  if (!canary) return scopes;
  const anyPod = revisionPattern(workload.name, ANY_HASH);
  return scopes.filter(({ podLabel }) => podLabel).map((scope) => ({ ...scope, matchers: withPods(scope, anyPod) }));
}

function withPods({ matchers, podLabel = "pod" }: Scope, pattern: string): Matchers {
  return { ...matchers, [podLabel]: matches(pattern) };
}

function measuredPods(scope: Scope, { workload, canary }: GateRequest): Matchers {
  return canary ? withPods(scope, revisionPattern(workload.name, `{{args.${CANARY_HASH}}}`)) : scope.matchers;
}

/** Four scrapes, so that losing one loses no measurement. */
function windowFor({ scrapeInterval }: Found): number {
  return Math.max(2, Math.round((4 * scrapeInterval) / MINUTE)) * MINUTE;
}

async function signalsOfRequests(
  history: History,
  request: GateRequest,
  source: RequestSource,
  found: Found,
): Promise<Signal[]> {
  const all = { source, matchers: found.matchers, window: windowFor(found) };
  const requests = await fetchSamples(history, requestsQuery(all), 10 * MINUTE);
  const isOftenQuiet = requests.filter(({ value }) => value < 2 * MIN_REQUESTS).length > requests.length / 20;
  const traffic: Traffic = {
    source,
    matchers: measuredPods(found, request),
    window: isOftenQuiet ? Math.max(all.window, 5 * MINUTE) : all.window,
    highestBucket: await fetchHighestBucket(history, source.histogram, found),
  };
  if (!request.canary) return requestSignals(traffic);

  const pods = (hash: string, suffix?: string): Traffic => ({
    ...traffic,
    matchers: withPods(found, revisionPattern(request.workload.name, hash, suffix)),
  });
  // The last character of a pod's name is random.
  const halves = [pods(ANY_HASH, "....[b-r]"), pods(ANY_HASH, "....[s-z2-9]")] as const;
  return [...requestSignals(traffic), ...comparisonSignals([traffic, pods(`{{args.${STABLE_HASH}}}`)], halves)];
}

/** The signal with its threshold, or a sentence on why it is left out. */
async function learnCheck(history: History, signal: Signal): Promise<Check | string> {
  const { name, standIn, query, ceiling = Infinity } = signal;
  const samples = await fetchSamples(history, standIn ?? query.replaceAll(`{{args.${CANARY_HASH}}}`, ANY_HASH));
  const peak = usualPeak(samples);
  if (peak === undefined && standIn) return { ...signal, threshold: signal.thresholdFor(0) };
  if (peak === undefined) {
    const hours = (samples.length / 60).toFixed(1);
    return `${name} is left out: it has ${hours} hours of data, and needs the same time of day on ${MIN_DAYS} days. There is none with ${signal.noData}.`;
  }
  const threshold = thresholdOf(signal, peak, samples);
  if (threshold < ceiling) return { ...signal, peak, threshold };
  return `${name} is left out: it usually reaches ${valueText(signal, peak)}, and a threshold of ${valueText(signal, ceiling)} or more would catch nothing.`;
}

export function valueText({ unit }: Pick<Signal, "unit">, value: number): string {
  const digits = (number: number): string => String(Number(number.toPrecision(3)));
  if (unit === "share") return `${digits(100 * value)}%`;
  return digits(value) + { milliseconds: " ms", times: " times", count: "" }[unit];
}
