import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import type { ArgoCD } from "../../shared/config/lookup.ts";
import { dnsLabel, dnsName } from "../../shared/config/names.ts";
import { readStage, type ExpectedApplication } from "../../shared/kargo/stage.ts";
import type { StageHealthSpec } from "../../shared/kinds/stage-health/kind.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { isClusterError } from "../../shared/kubernetes/errors.ts";
import { concerns, readApplication } from "./rules/application.ts";
import { NOT_FOUND, type ApplicationRead } from "./rules/assess.ts";
import { stageTarget, unreadableTarget, type HealthTarget } from "./rules/target.ts";

// A step and the resync must see the same in the same objects, or the resync would poke for ever.

/** Which Applications a run is allowed to see. */
export interface AccessScope {
  readonly argoCD: ArgoCD;
  /** Set for a run that may learn only of the Applications that concern this namespace. */
  readonly confinedTo?: string;
}

export function readTarget(
  stage: KubernetesObject | undefined,
  spec: StageHealthSpec,
  { argoCD }: AccessScope,
): HealthTarget {
  if (!stage) return unreadableTarget(spec, "it was not found");
  try {
    return stageTarget(readStage(stage), spec, argoCD.namespace);
  } catch (error) {
    return unreadableTarget(spec, causeOf(error));
  }
}

/** Returns the reason why this Application may not even be read, if there is one. */
export function accessError(
  { namespace, name }: ExpectedApplication,
  { argoCD, confinedTo }: AccessScope,
): string | undefined {
  if (!dnsLabel.safeParse(namespace).success || !dnsName.safeParse(name).success) return "is not a possible name";
  if (confinedTo === undefined || argoCD.namespaces.some((listed) => listed === "*" || listed === namespace))
    return undefined;
  return "is outside the namespaces in stageHealth.argoCD.applicationNamespaces";
}

export function readVisibleApplication(
  object: KubernetesObject | undefined,
  { argoCD, confinedTo }: AccessScope,
): ApplicationRead {
  // Both cases get the same message, so that a tenant cannot learn whether another team's Application exists.
  const unseen =
    confinedTo === undefined
      ? NOT_FOUND
      : `${NOT_FOUND}, or neither deploys to "${confinedTo}" nor names it in kargo.akuity.io/authorized-stage`;
  if (!object) return unseen;
  const open = confinedTo === undefined || (argoCD.cluster === undefined && object.metadata.namespace === confinedTo);
  try {
    const application = readApplication(object);
    return open || concerns(application, confinedTo) ? application : unseen;
  } catch (error) {
    return open ? unreadable(error) : unseen;
  }
}

export function unreadable(error: unknown): string {
  return `cannot be read: ${causeOf(error)}`;
}

/** Returns the message of a cluster error or a malformed object, for the verdict. Any other error is rethrown. */
export function causeOf(error: unknown): string {
  if (error instanceof InvalidInput || (isClusterError(error) && error.reason !== "Interrupted"))
    return messageOf(error);
  throw error;
}
