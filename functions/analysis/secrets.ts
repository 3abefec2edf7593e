import { messageOf } from "../../shared/base/errors.ts";
import type { Caller } from "../../shared/egress/route.ts";
import type { Environment } from "../../shared/engine/reconciler.ts";
import { InvalidAnalysis, unresolvedArgumentsMessage, type Argument } from "../../shared/kinds/analysis-run/spec.ts";
import { isClusterError, isOutage } from "../../shared/kubernetes/errors.ts";
import { readSecret } from "./providers/context.ts";

/**
 * Reads each argument that has a `secretKeyRef` from the run's own namespace. A Secret that cannot be read is an
 * `InvalidAnalysis`, except in an outage, when the error is thrown on so that the step is retried.
 */
export async function readSecrets(
  args: readonly Argument[],
  caller: Caller,
  environment: Environment,
): Promise<Map<string, string>> {
  const secrets = new Map<string, Readonly<Record<string, string>>>();
  const values = new Map<string, string>();
  for (const [index, { name: argument, valueFrom }] of args.entries()) {
    if (!valueFrom?.secretKeyRef) continue;
    const { name, key } = valueFrom.secretKeyRef;
    try {
      const data = secrets.get(name) ?? (await readSecret(caller, environment, { namespace: caller.namespace, name }));
      secrets.set(name, data);
      const value = Object.hasOwn(data, key) ? data[key] : undefined;
      if (value === undefined) throw new Error(`key '${key}' does not exist in secret '${name}'`);
      values.set(argument, value);
    } catch (error) {
      if (isOutage(error) || isClusterError(error, "Interrupted")) throw error;
      const path = ["spec", "args", index, "valueFrom", "secretKeyRef"];
      throw new InvalidAnalysis(path, messageOf(error), unresolvedArgumentsMessage(messageOf(error)));
    }
  }
  return values;
}
