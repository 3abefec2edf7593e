import type { Instant } from "../../base/time.ts";
import type { Driver } from "../../helm/storage.ts";
import type { ObjectReference } from "../../kubernetes/cluster.ts";
import type { RunId, RunStatus } from "../run.ts";
import type { RevisionReference } from "../workload-health/status.ts";

export interface RollbackResult {
  /** `Refused` and `DryRun` have changed nothing. `Failed` was tried, and did not leave a healthy revision. */
  readonly outcome: "RolledBack" | "DryRun" | "Refused" | "Failed";
  /** As `TYPE/NAME`. For a workload that a release or an Application deploys, it is that. */
  readonly workload: string;
  readonly from?: string;
  readonly to?: string;
  readonly message: string;
  /** The command that starts the GitOps controller again, if it was stopped. */
  readonly resume?: string;
  readonly revert?: Revert;
}

/** What is needed to undo a release in Git, as far as the cluster knows it. */
export interface Revert {
  /** As in "Application argocd/checkout". */
  readonly controller: string;
  readonly repository?: string;
  readonly path?: string;
  /** The commit that was deployed, and the one to go back to. */
  readonly commit?: string;
  readonly goodCommit?: string;
  readonly chart?: { readonly name: string; readonly version: string; readonly goodVersion: string };
  readonly images?: readonly string[];
  readonly goodImages?: readonly string[];
}

/** What will be done. It is stored before anything is changed. */
export interface RollbackPlan {
  /** The bad revision, of the object that is changed. */
  readonly from: RevisionReference;
  readonly to: Pick<RevisionReference, "identity" | "revision">;
  /** The object that is changed, or a release's HelmRelease, if it has one. */
  readonly object?: ObjectReference;
  /** For a Helm release: how it is stored, and where it runs. */
  readonly release?: { readonly driver: Driver; readonly namespace: string };
  /** The GitOps controller that is stopped first. */
  readonly suspends?: { readonly what: string; readonly resume: string };
  readonly revert?: Revert;
}

export type RollbackProgress =
  /** After `expiresAt`, a rollback that has not begun never will. */
  | { readonly stage: "applying"; readonly plan: RollbackPlan; readonly expiresAt: Instant }
  | { readonly stage: "watching"; readonly plan: RollbackPlan; readonly since: Instant; readonly health?: RunId };

export interface RollbackStatus extends RunStatus {
  /** Absent until there is a plan to carry out. */
  readonly progress?: RollbackProgress;
  /** Set when it ends. */
  readonly rollback?: RollbackResult;
}
