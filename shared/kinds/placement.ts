import type { Config } from "../config/config.ts";
import { clusterConfig, namespacesOf, worksIn } from "../config/lookup.ts";
import { InvalidInput } from "../errors.ts";
import { suggestion } from "../parse.ts";
import type { Kind } from "./kind.ts";
import { NONE, type RunKey } from "./run-id.ts";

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
