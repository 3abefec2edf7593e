import type { Capability, Config } from "../config/config.ts";
import type { NewRun, RunStatus } from "./run.ts";

/** A kind of run: its name, and how a user's request for one is checked. */
export interface Kind<Spec = unknown, Status extends RunStatus = RunStatus> {
  readonly apiVersion: string;
  /** As in a run's id and a manifest's `kind`. */
  readonly name: string;
  /** The key that must be present in a cluster's configuration, if any must. */
  readonly capability?: Capability;
  /** `namespace`: in a cluster's namespace. `cluster`: in a cluster, with no namespace. */
  readonly scope: "namespace" | "cluster";
  /** Whether a run may have no cluster at all. */
  readonly clusterOptional?: boolean;
  /** The status of a run that has had no step. */
  readonly pending: Status;
  /**
   * Checks a requested manifest's `spec` whole, and throws `InvalidInput` with paths from the manifest's root.
   * A kind without it cannot be started by a request.
   */
  accept?(spec: unknown, request?: Requested): Pick<NewRun<Spec>, "spec" | "owner" | "revision">;
}

/** Where a run was asked for, for a kind whose spec says where other runs are to be. */
export interface Requested {
  readonly config: Config;
  readonly cluster: string;
  /** The manifest's own, if it has one. */
  readonly namespace?: string;
}
