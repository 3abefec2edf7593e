import { InvalidDuration, parseDuration, type Instant } from "../../../shared/base/time.ts";
import type { Http } from "../../../shared/egress/http.ts";
import type { Context, Environment } from "../../../shared/engine/reconciler.ts";
import type { ResultShape } from "../../../shared/expr/result.ts";
import type { Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Run, RunStatus, Verdict } from "../../../shared/kinds/run.ts";
import { messageOf } from "../../../shared/base/errors.ts";
import { httpUrl } from "../../../shared/egress/request.ts";

export type Metadata = Readonly<Record<string, string>>;

/**
 * One source of measurements. `config` is its part of a metric's `provider`, with arguments substituted.
 * A fault is thrown, and becomes an Error measurement.
 */
export interface Provider<Config> {
  describe(config: Config): ProviderDescription;
  measure(config: Config, providerContext: ProviderContext): Promise<ProviderResult>;
  /** Looks again at a measurement in flight, given the metadata that it was left with. */
  resume?(config: Config, providerContext: ProviderContext, metadata: Metadata): Promise<ProviderResult>;
  /** Cancels a measurement in flight. Without this there is nothing to cancel. */
  terminate?(config: Config, providerContext: ProviderContext, metadata: Metadata): Promise<ProviderVerdict>;
  /** Removes what measurements left behind, once they are trimmed from the status. */
  cleanUp?(config: Config, providerContext: ProviderContext, trimmed: readonly Metadata[]): Promise<void>;
}

/** What is known of a provider's config without measuring, even if it still has `{{args.x}}` in it. */
export interface ProviderDescription {
  /** Whether it answers for `context.now()` when that is in the past. */
  readonly history: boolean;
  /** What `result` may be. Empty for a provider that judges by itself, and so ignores conditions. */
  readonly results: readonly ResultType[];
  /** The Go type that Argo gives `result`, which the type checks of a condition depend on. */
  readonly shape?: ResultShape;
  /** The query, for use in messages. */
  readonly query?: string;
  /** Metadata for the metric as a whole, and not for one measurement. */
  readonly metadata?: Metadata;
  /** Faults in the config that would make every measurement an Error. */
  readonly problems?: readonly string[];
}

export type ResultType = "nil" | "number" | "list of numbers" | "map" | "list of maps" | "list" | "any";

/** What a provider may use for one measurement. It takes the time from `context.now()`, which a replay sets. */
export interface ProviderContext {
  readonly metric: Pick<Metric, "name" | "interval" | "successCondition" | "failureCondition">;
  /** The metric's measurements that have ended so far, errors included. */
  readonly taken: number;
  readonly run: Run<unknown, RunStatus & { readonly startedAt?: string }>;
  readonly context: Context;
  readonly environment: Environment;
  /** The cluster whose `egress` and Services `http` uses. */
  readonly via: string;
  readonly http: Http;
  readonly credentials: ReadCredentials;
}

/** A Secret's decoded data, from the configured namespace or else from the run's own. Throws if there is none. */
export type ReadCredentials = (
  secret: string,
  from?: "configured" | "run",
) => Promise<Readonly<Record<string, string>>>;

export type ProviderResult = Reading | ProviderVerdict | InFlight;

/** A value for the metric's conditions to judge. */
export interface Reading {
  readonly type: "reading";
  readonly result: unknown;
  /** The result as Argo prints it. It can be long. */
  readonly value: string;
  readonly metadata?: Metadata;
  /** The source answered, and had nothing: no series, or only NaN. */
  readonly noData: boolean;
  /** Whether `result` is a list with one value for each series. It only words a warning. */
  readonly oneForEachSeries?: boolean;
  /** What a reason calls an element of `result`, such as a series by its labels. */
  readonly elementName?: (index: number) => string;
}

/** A phase that the provider decided itself. For no data, some providers return Error with `noData`. */
export interface ProviderVerdict {
  readonly type: "judged";
  readonly phase: Verdict;
  readonly message?: string;
  /** Why it did not pass, where there is more to say than Argo's `message`. */
  readonly reason?: string;
  readonly value?: string;
  readonly metadata?: Metadata;
  readonly noData?: boolean;
}

export interface InFlight {
  readonly type: "inFlight";
  readonly resumeAt: Instant;
  readonly metadata: Metadata;
  readonly message?: string;
}

/** The messages whose condition holds. */
export function problems(checks: Readonly<Record<string, unknown>>): string[] {
  return Object.keys(checks).filter((message) => checks[message]);
}

/** Until arguments are substituted, nothing can be said of text that has one in it. */
export function hasArgument(text: string): boolean {
  return text.includes("{{");
}

/** Returns the error that `read` throws for a field's text, if any. An absent or empty field is not checked. */
export function readingProblems(text: string | undefined, read: (text: string) => unknown, prefix = ""): string[] {
  try {
    if (text && !hasArgument(text)) read(text);
    return [];
  } catch (error) {
    return [prefix + messageOf(error)];
  }
}

export function addressProblems(address: string | undefined): string[] {
  return readingProblems(address, (text) => httpUrl(text));
}

/** What is wrong with a field that must be a positive Go duration. One that is absent or empty has a default. */
export function durationProblems(field: string, text: string | undefined): string[] {
  if (!text || hasArgument(text)) return [];
  try {
    return parseDuration(text) > 0 ? [] : [`${field} must be longer than zero`];
  } catch (error) {
    if (error instanceof InvalidDuration) return [`${field} ${error.advice}`];
    throw error;
  }
}

/** The API server prints `sigv4: {}` on every template, so its presence alone says nothing. */
export function asksForSigv4(authentication: { readonly sigv4?: object } | undefined): boolean {
  return Object.values(authentication?.sigv4 ?? {}).some(Boolean);
}

export function headersOf(
  list: readonly { readonly key: string; readonly value: string }[] = [],
): Record<string, string> {
  return Object.fromEntries(list.map(({ key, value }) => [key.toLowerCase(), value]));
}
