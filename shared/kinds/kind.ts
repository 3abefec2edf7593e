import { InvalidInput } from "../base/errors.ts";
import { suggestion } from "../base/validation.ts";
import type { Capability, Config } from "../config/config.ts";
import { clusterConfig, namespacesOf, worksIn } from "../config/lookup.ts";
import { NONE, type NewRun, type RunKey, type RunStatus, type Subject } from "./run.ts";

/** Adding a name here makes the compiler ask for the kind's entry in every list of kinds. */
export type KindName =
  | "AnalysisRun"
  | "Drill"
  | "HelmTest"
  | "StageHealth"
  | "Verification"
  | "RecommendationRun"
  | "Notification"
  | "WorkloadHealth"
  | "Rollback";

/** A kind of run: its name, and how a user's request for one is checked. */
export interface Kind<Spec = unknown, Status extends RunStatus = RunStatus> {
  readonly apiVersion: string;
  /** As in a run's id and a manifest's `kind`. */
  readonly name: KindName;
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
  /** What the spec says that a run judges. A kind whose runs all have an `owner` can do without it. */
  subject?(spec: Spec): Subject;
}

/** What a request says beside its spec. */
export interface Requested {
  readonly config: Config;
  readonly cluster: string;
  /** The manifest's own, if it has one. */
  readonly namespace?: string;
  readonly annotations?: Readonly<Record<string, string>>;
}

export type Placement = Pick<RunKey, "cluster" | "namespace">;

/** Throws `InvalidInput` unless the configuration lets a run of this kind be there. */
export function checkPlacement(config: Config, kind: Kind, { cluster: name, namespace }: Placement): void {
  if (kind.scope === "cluster" && namespace !== NONE) throw new InvalidInput(`a ${kind.name} has no namespace`);
  if (name === NONE) {
    if (!kind.clusterOptional) throw new InvalidInput(`a ${kind.name} needs a cluster`);
    return;
  }
  const cluster = clusterConfig(config, name);
  if (!cluster) throw unknownCluster(config, name);
  if (kind.capability && cluster[kind.capability] === undefined) {
    throw new InvalidInput(
      `${kind.capability} is off for cluster "${name}": add the key "${kind.capability}" to its configuration`,
    );
  }
  if (kind.scope === "cluster") return;
  if (namespace === NONE) throw new InvalidInput(`in a cluster, ${kind.name} runs need a namespace`);
  if (!worksIn(cluster, namespace)) {
    throw new InvalidInput(
      `namespace "${namespace}" is not among the namespaces of cluster "${name}": ${namespacesOf(cluster).join(", ")}`,
    );
  }
}

export function unknownCluster(config: Config, name: string): InvalidInput {
  return new InvalidInput(`no cluster "${name}" is configured.${suggestion(name, Object.keys(config.clusters))}`);
}
