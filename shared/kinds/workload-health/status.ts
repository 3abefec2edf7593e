import type { WorkloadReference } from "../../kubernetes/workloads.ts";
import type { RunStatus } from "../run.ts";
import type { Health, HealthState } from "../stage-health/status.ts";

/** One revision of a workload, a Helm release or an Application. A release's namespace is that of its storage. */
export interface RevisionReference extends WorkloadReference {
  /** Differs for any other revision, and for a namesake that has replaced the object. */
  readonly identity: string;
  /** What people call it, as in `kubectl rollout history` or `helm history`, once its controller has said. */
  readonly revision?: string;
}

export interface WorkloadHealthStatus extends RunStatus {
  readonly health?: Pick<Health, "status" | "issues">;
  /** The cause in one word, such as `CrashLoopBackOff`, `OOMKilled`, `NotFound` or `Superseded`. */
  readonly reason?: string;
  readonly warnings?: readonly string[];
  /** The revision that the verdict is about. It is set once the wanted one has arrived, and then never changes. */
  readonly judged?: RevisionReference;
  /** The worst first, and only the first few of a large release. */
  readonly workloads?: readonly WorkloadState[];
  /** The pod that keeps it from being healthy. */
  readonly failure?: PodFailure;
  /** Since when a new pod has been unable to start, without a break. */
  readonly stuckSince?: string;
  /** Set while `stableFor` is being waited out. */
  readonly stable?: StableWindow;
}

export interface WorkloadState extends RevisionReference {
  readonly status: HealthState;
  readonly images: readonly string[];
  readonly replicas: Replicas;
}

export interface Replicas {
  readonly desired: number;
  readonly updated: number;
  /** Of all revisions. */
  readonly available: number;
  readonly old: number;
}

export interface PodFailure {
  readonly namespace: string;
  readonly pod: string;
  readonly container?: string;
  /** The pod's last Warning Event, such as a probe's failure. */
  readonly event?: string;
  readonly log?: string;
}

/** All but `since` are the cluster's own times, which are compared only with each other. */
export interface StableWindow {
  readonly since: string;
  /** When the newest pod was created. Later ones come from scaling or a drain, and may still be starting. */
  readonly newestPod: string;
  /** When a container had last exited before the window began, or "" if none had. */
  readonly lastExit: string;
}
