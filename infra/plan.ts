import type { Config } from "../shared/config/config.ts";
import type { Definition, Route } from "../shared/engine/definition.ts";

/** A function with no work is left out of the stack, so it has no permissions and costs nothing. */
export function isDeployed(config: Config, definition: Definition): boolean {
  if (definition.deployed) return definition.deployed(config);
  const worksWithoutCluster = definition.reconciles?.clusterOptional === true || answers(definition, "iam");
  return worksWithoutCluster || Object.values(config.clusters).some(definition.enabled);
}

export function answers({ routes = [] }: Definition, access: Route["access"]): boolean {
  return routes.some((route) => route.access === access);
}

/** The kinds of run that it writes: its own, and those that it starts and stops. */
export function kindsWritten({ reconciles, starts = [] }: Definition): string[] {
  return [...(reconciles ? [reconciles] : []), ...starts].map(({ name }) => name);
}

/** Whether `sender` puts messages on the queue of `receiver`: its own, a child's, or a parent's when a run ends. */
export function sendsTo(sender: Definition, receiver: Definition): boolean {
  const writes = (writer: Definition, { reconciles }: Definition): boolean =>
    reconciles !== undefined && kindsWritten(writer).includes(reconciles.name);
  return receiver.reconciles !== undefined && (writes(sender, receiver) || writes(receiver, sender));
}
