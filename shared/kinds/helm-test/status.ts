import type { Resource } from "../../kubernetes/cluster.ts";
import type { Revision } from "../../helm/storage.ts";
import type { Instant } from "../../base/time.ts";
import type { RunStatus } from "../run.ts";

export interface HelmTestStatus extends RunStatus, Partial<Counters> {
  /** Absent for a rendered chart, and until the release has been read. */
  readonly release?: TestedRelease;
  /** The selected hooks, in the order in which they run. */
  readonly hooks?: readonly HookRun[];
  /** What the next step does. Absent once there is none. */
  readonly progress?: HelmTestProgress;
  /** What ended the run, or kept it from passing, other than a hook's own failure. */
  readonly trouble?: TestError;
  /** `TestSuccess` and `Ready`, as Flux would have them with its tests enabled. */
  readonly conditions?: readonly Condition[];
  /** As in a snapshot of Flux's history. Of hooks that share a name it shows the one that fared worst. */
  readonly testHooks?: Readonly<Record<string, Pick<HookRun, "lastStarted" | "lastCompleted" | "phase">>>;
  /** What the HelmRelease's settings call for after this failure. */
  readonly remediation?: "rollback" | "uninstall" | "retry";
}

export interface TestedRelease extends Revision {
  readonly chart: { readonly name: string; readonly version: string; readonly appVersion?: string };
}

export type DeletePolicy = "before-hook-creation" | "hook-succeeded" | "hook-failed";

/** One hook in this run. Its manifest is not here, since that may hold secrets. */
export interface HookRun extends Omit<Resource, "namespaced"> {
  readonly name: string;
  readonly deletePolicies: readonly DeletePolicy[];
  /** Absent if it has not run. `Unknown` if it was cut short. */
  readonly phase?: "Running" | "Succeeded" | "Failed" | "Unknown";
  readonly lastStarted?: string;
  readonly lastCompleted?: string;
  readonly message?: string;
  /** For a Job that failed, what became of its newest Pod. `message` has only Helm's words. */
  readonly cause?: string;
  /** The UID of the object that this run created. */
  readonly uid?: string;
  /** Of a hook that failed, the first is that of the container to blame. */
  readonly logs?: readonly LogTail[];
}

export interface LogTail {
  readonly pod: string;
  readonly container: string;
  readonly text: string;
}

/** `hook` is an index into `hooks`. `cleared` counts the existing objects that were deleted for that hook. */
export type HelmTestProgress =
  | { readonly stage: "queued" }
  | { readonly stage: "awaiting release"; readonly deadline: Instant }
  | { readonly stage: "looking" | "creating"; readonly hook: number; readonly cleared: number }
  | {
      readonly stage: "clearing";
      readonly hook: number;
      readonly cleared: number;
      readonly uid: string;
      /** When the deletion was sent. */
      readonly since?: Instant;
    }
  | { readonly stage: "waiting"; readonly hook: number; readonly since: Instant }
  | { readonly stage: "cleaning"; readonly left: readonly number[]; readonly since?: Instant }
  | { readonly stage: "sweeping"; readonly at: Instant };

export interface TestError {
  readonly reason: "NoLatestRelease" | "ReleaseMismatch" | "Superseded" | "UnknownHook" | "Refused";
  readonly message: string;
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason: string;
  readonly message: string;
  readonly observedGeneration?: number;
  readonly lastTransitionTime?: string;
}

export interface Counters {
  readonly failures: number;
  readonly installFailures: number;
  readonly upgradeFailures: number;
}

/** Whether any hook has a result, which is what Flux calls "tested". */
export function anyHookRan({ hooks = [] }: HelmTestStatus): boolean {
  return hooks.some(({ phase, uid }) => uid !== undefined || phase === "Failed");
}

/** Whether the run passed, as `helm test` would, only because there was no Pod or Job to run. */
export function nothingRan({ phase, hooks }: HelmTestStatus): boolean {
  return phase === "Successful" && hooks?.some(isPodOrJob) === false;
}

/** Only a Pod or a Job is waited for. A hook of any other kind has passed once it is created. */
export function isPodOrJob({ apiVersion, kind }: Pick<HookRun, "apiVersion" | "kind">): boolean {
  return (apiVersion === "v1" && kind === "Pod") || (apiVersion === "batch/v1" && kind === "Job");
}
