import type { Instant } from "../base/time.ts";
import type { ObjectReference } from "../kubernetes/cluster.ts";
import { InvalidInput } from "../base/errors.ts";

export const VERDICTS = ["Successful", "Inconclusive", "Error", "Failed"] as const;
export const PHASES = ["Pending", "Running", ...VERDICTS] as const;

/** Argo's phase names, for every kind of run. */
export type Phase = (typeof PHASES)[number];
/** A phase that is final. */
export type Verdict = (typeof VERDICTS)[number];

export function isVerdict(phase: string | undefined): phase is Verdict {
  return VERDICTS.some((verdict) => verdict === phase);
}

/** In Argo's order: Successful, Inconclusive, Error, Failed. */
export function worse(a: Verdict, b: Verdict): Verdict {
  return VERDICTS.indexOf(b) > VERDICTS.indexOf(a) ? b : a;
}

/** What every kind's status has. All of a status is plain JSON. */
export interface RunStatus {
  readonly phase: Phase;
  readonly message?: string;
  /** For a kind whose phase is not the news, such as a followed Stage: its state in one word. Lists carry it too. */
  readonly state?: string;
}

/** Why a run was told to end early. A second stop does not replace the first. */
export interface Stop {
  readonly cause: "user" | "parent" | "timeout" | "superseded" | "orphaned" | "fault";
  /** A whole clause, such as "stopped by alice". */
  readonly message: string;
}

/** The phase and message that a run ends with. */
export interface RunVerdict {
  readonly phase: Verdict;
  readonly message: string;
}

/** How a stopped run ends, unless it had already failed. Stopping never passes. */
export function stoppedStatus(stop: Stop): RunVerdict {
  return { phase: stop.cause === "fault" ? "Error" : "Inconclusive", message: stop.message };
}

/** What a run is about, for people and for rules on the bus: a Rollout, a Stage or a release. */
export interface Owner {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

/** What a run's spec says that it judges. Runs are searched by it, and notifications name it. */
export interface Subject {
  readonly service?: string;
  /** The service's namespace, for a kind whose runs have none of their own. */
  readonly namespace?: string;
  /** The Git commit of the release. */
  readonly commit?: string;
}

/** Why a run ended as it did. */
export interface Explanation {
  /** In plain words, on one line. */
  readonly reason: string;
  /** It did not pass because there was no data. Even if its phase is Failed, that says nothing about the release. */
  readonly noData?: true;
}

/** What is needed to start a run. */
export interface NewRun<Spec = unknown> {
  readonly id: RunId;
  readonly spec: Spec;
  /** An IAM principal, a local user, or what in the cluster or the configuration asked for it. */
  readonly startedBy: string;
  /** The object that the run stands for and is mirrored to. Only discovery sets it, never a request. */
  readonly source?: ObjectReference;
  readonly owner?: Owner;
  /** The revision of the owner that is being judged. */
  readonly revision?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  /** At this time the engine stops the run, if it has not ended. */
  readonly deadline?: Instant;
}

export interface Run<Spec = unknown, Status extends RunStatus = RunStatus> extends NewRun<Spec>, Partial<Explanation> {
  readonly status: Status;
  readonly subject?: Subject;
  readonly createdAt: Instant;
  readonly endedAt?: Instant;
  readonly parent?: RunId;
  readonly stop?: Stop;
  /** Why the last step or mirror did not work, while the engine is still trying again. */
  readonly fault?: string;
}

/** A run as a list shows it. Lists come from an index, which may lag: read the run before acting on one. */
export interface RunSummary extends Pick<
  Run,
  "id" | "createdAt" | "endedAt" | "parent" | "owner" | "revision" | "subject" | "reason" | "noData"
> {
  readonly status: RunStatus;
}

/** The reason for a run's verdict. A run that has not ended, or that release 0.1.0 stored, has only its message. */
export function reasonOf({ reason, status }: Pick<Run, "reason" | "status">): string | undefined {
  return reason ?? status.message;
}

/** The name of what a run judges. */
export function serviceOf({ subject, owner }: Pick<Run, "subject" | "owner">): string | undefined {
  return owner?.name ?? subject?.service;
}

/** Stands for the cluster or namespace of a run that has none. */
export const NONE = "-";

/** `cluster/namespace/kind/name/occasion`. */
export type RunId = string & { readonly brand: "RunId" };

export interface RunKey {
  readonly cluster: string;
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
  /**
   * Distinguishes runs of the same name. It is derived from the cause, such as a UID or a cron minute, so starting
   * twice creates one run.
   */
  readonly occasion: string;
}

// Every part is safe as it stands in a URL's path and in a shell command.
const PART = /^(?:-|[A-Za-z0-9][A-Za-z0-9._-]{0,252})$/;

export function runId({ cluster, namespace, kind, name, occasion }: RunKey): RunId {
  for (const [part, text] of Object.entries({ cluster, namespace, kind, name, occasion })) {
    if (!PART.test(text)) {
      throw new InvalidInput(
        `${JSON.stringify(text)} cannot be a run's ${part}: use up to 253 letters, digits, ".", "_" and "-", starting with a letter or digit`,
      );
    }
  }
  // Checked above, and this is the one place that makes an id from parts.
  return `${cluster}/${namespace}/${kind}/${name}/${occasion}` as RunId;
}

export function isRunId(text: string): text is RunId {
  const parts = text.split("/");
  return parts.length === 5 && parts.every((part) => PART.test(part));
}

export function keyOf(id: RunId): RunKey {
  const [cluster = NONE, namespace = NONE, kind = NONE, name = NONE, occasion = NONE] = id.split("/");
  return { cluster, namespace, kind, name, occasion };
}
