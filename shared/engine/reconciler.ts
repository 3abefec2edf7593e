import * as z from "zod";
import type { Log } from "../base/log.ts";
import type { Instant } from "../base/time.ts";
import type { Config } from "../config/config.ts";
import type { Kind } from "../kinds/kind.ts";
import type { DeliveredEvent } from "../kinds/notification/kind.ts";
import type { Explanation, NewRun, Run, RunId, RunKey, RunStatus, RunSummary, Stop } from "../kinds/run.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import type { Changed, ClusterTick } from "./messages.ts";
import type { MetricName, Records } from "./ports.ts";

/**
 * One capability. It never sleeps, takes the time from its context, and never sees a table or a queue.
 *
 * Any of its methods may be run twice, late, or at the same time as another copy, and a step's result may be thrown
 * away. So every effect must be safe to repeat, and a destructive one follows an intent that an earlier step stored.
 */
export interface Reconciler<Spec = unknown, Status extends RunStatus = RunStatus> {
  readonly kind: Kind<Spec, Status>;
  /**
   * Does what can be done now. It may be called before its `wakeAt`, and must then change nothing that is not due.
   *
   * A failure that belongs in the verdict is a result. Throwing means "try again": the engine shows the error on the
   * run, backs off, and after several in a row stops the run with the cause `fault`.
   *
   * With `run.stop` set it cleans up, in as many steps as that takes, and ends with `stoppedStatus`. A verdict is
   * final: after it, a step is called only for a `wakeAt` that it asked for, or for an updated spec.
   */
  step(run: Run<Spec, Status>, context: Context): Promise<Step<Status>>;
  /**
   * The reason for a verdict, in plain words. It is asked once, of the run as it is about to be stored with that
   * verdict. Without this method, or where it returns nothing, the reason is the status's message.
   */
  explain?(run: Run<Spec, Status>): Explanation | undefined;
  /** Whether a slow step of this run may be given up and started again. See `slowQueue` in the definition. */
  mayRestart?(run: Run<Spec, Status>): boolean;
  /** Called on each tick and each change. It yields the runs to start, to poke or to stop. */
  discover?(hint: ClusterTick | Changed, context: Context): RunRequests<Spec>;
  /** Called, perhaps twice, for each event that its definition subscribes to. It returns the runs to start. */
  runsFor?(event: DeliveredEvent, context: Context): Promise<NewRun<Spec>[]>;
  /** Called after each write and on each poke, to update the cluster's object. If it throws, it is retried. */
  mirror?(run: Run<Spec, Status>, context: Context): Promise<void>;
  /**
   * In the place of `mirror`, for a reconciler that can save calls by knowing how it left the object. What it returns
   * is the `receipt` of the next step and its mirror. Returning none after being given one asks for a step at once.
   */
  mirrorWithReceipt?(run: Run<Spec, Status>, context: Context): Promise<string | undefined>;
  /** Extra checks for `podless doctor` on a cluster where it is enabled, such as whether a Prometheus answers. */
  doctor?(cluster: string, context: CheckContext): Promise<CheckResult[]>;
  /** For `podless status`: what it holds or has left in a cluster where it is enabled, such as a lock. */
  standing?(cluster: string, context: CheckContext): Promise<CheckResult[]>;
}

export interface Step<Status> {
  readonly status: Status;
  /** When to take the next step. Without it, the next step waits for a poke. */
  readonly wakeAt?: Instant;
  /** When an ended run may be forgotten. By default, after the configured retention. */
  readonly expireAt?: Instant;
  /** The engine adds `<Kind> <Phase>` itself when the run ends. */
  readonly events?: readonly RunEvent[];
  /** Children to start. Each pokes this run when it ends, and is stopped if this run ends first. */
  readonly start?: readonly NewRun[];
  /** Metrics to add one to. */
  readonly counted?: readonly MetricName[];
  /** Children to stop, or the run itself. */
  readonly stop?: readonly { readonly id: RunId; readonly stop: Stop }[];
}

export interface RunEvent {
  /** The event's detail type is the kind and then this: `MetricFailed` gives `AnalysisRun MetricFailed`. */
  readonly type: string;
  readonly message: string;
  /** Small, plain JSON that a rule on the bus may want. */
  readonly data?: Readonly<Record<string, unknown>>;
}

export type RunRequest<Spec = unknown> =
  /** Starts the run unless it exists, in which case this costs one read and no write. */
  | { readonly action: "start"; readonly run: NewRun<Spec> }
  | { readonly action: "poke"; readonly id: RunId }
  | { readonly action: "stop"; readonly id: RunId; readonly stop: Stop }
  /** Replaces the spec, if it differs, and takes a step. */
  | { readonly action: "updateSpec"; readonly id: RunId; readonly spec: Spec }
  /** The change has not been stored yet: deliver it again shortly, a bounded number of times. */
  | { readonly action: "recheck" };

/** What `discover` yields. */
export type RunRequests<Spec> = AsyncIterable<RunRequest<Spec>>;

export interface Context {
  readonly now: () => Instant;
  /** Aborts shortly before the function's own deadline. Pass it to every outside call. */
  readonly signal: AbortSignal;
  readonly log: Log;
  readonly config: Config;
  /** A client for the run's or the hint's cluster, or for another configured one. It is bound to `signal`. */
  readonly cluster: (name?: string) => Promise<Cluster>;
  readonly runs: RunReader;
  readonly records: Records;
  /** From the mirror before this step. It may be missing at any time, and the object may have changed since. */
  readonly receipt?: string;
}

export interface RunReader {
  /** A consistent read. */
  get<Spec, Status extends RunStatus>(kind: Kind<Spec, Status>, id: RunId): Promise<Run<Spec, Status> | undefined>;
  /** A cluster's runs of one kind that have not ended. From an index, so a very new one may be missing. */
  live(kind: Kind, cluster: string): AsyncIterable<RunSummary>;
  /** The same for one name, among its newest runs. The definition must have `findsRunsByName`. */
  liveNamed(key: Omit<RunKey, "occasion">): Promise<RunSummary[]>;
}

/** The few things that differ between Lambda and a laptop. A reconciler is constructed with them. */
export interface Environment {
  /** True on Lambda, where a spec is untrusted input, and the restrictions on URLs and signing apply. */
  readonly deployed: boolean;
  /** True in a single command, whose runs are gone once it ends. */
  readonly ephemeral?: boolean;
  /** The process's environment, for the variables that upstream tools also read. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Secrets that the user gave as files. They stay in memory and come before a cluster's. Empty when deployed. */
  readonly secrets: readonly FileSecret[];
}

export interface FileSecret {
  readonly namespace?: string;
  readonly name: string;
  /** Decoded. */
  readonly data: Readonly<Record<string, string>>;
}

/** The result of one of `doctor`'s checks. Only `failed` makes it exit 1. */
export const checkResultSchema = z.object({
  /** What was checked, such as "connection" or "rights". */
  check: z.string(),
  outcome: z.enum(["ok", "skipped", "warning", "failed"]),
  message: z.string(),
  /** What to do about it. */
  remedy: z.string().optional(),
});

export type CheckResult = z.output<typeof checkResultSchema>;

/** What a check may use. No run is involved, and on a laptop there is no store either. */
export type CheckContext = Pick<Context, "now" | "signal" | "log" | "config" | "cluster"> &
  Partial<Pick<Context, "records">>;
