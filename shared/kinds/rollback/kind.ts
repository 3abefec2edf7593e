import { POD_CONTROLLER_TYPES, type WorkloadReference } from "../../kubernetes/workloads.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import type { RevisionReference } from "../workload-health/status.ts";
import type { RollbackStatus } from "./status.ts";

export const ROLLBACK_TYPES = [...POD_CONTROLLER_TYPES, "release", "helmrelease", "app"] as const;

/** What a Verification would roll back. An Application's namespace is its own, and not the one that it deploys to. */
export interface RollbackTarget extends WorkloadReference<(typeof ROLLBACK_TYPES)[number]> {
  /** Where a Helm release is stored, if that is not where it runs. */
  readonly storageNamespace?: string;
}

/** What a target was at while it was judged. */
export interface JudgedRevisions {
  readonly own: RevisionReference;
  /** That of the Helm release or the Application that deploys it, if one does. */
  readonly manager?: RevisionReference;
}

export interface RollbackSpec {
  readonly target: RollbackTarget;
  readonly judged: JudgedRevisions;
  /** Whether it may stop the GitOps controller that would undo it. */
  readonly suspend: boolean;
}

export type RollbackRun = Run<RollbackSpec, RollbackStatus>;

/** It has no `accept`, so nobody can ask for one: only a Verification that has failed starts it. */
export const rollbackKind: Kind<RollbackSpec, RollbackStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "Rollback",
  capability: "workloadHealth",
  scope: "namespace",
  pending: { phase: "Pending" },
};
