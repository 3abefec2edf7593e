// What Flux would do about a rollback, and how it is stopped.

import type { RollbackPlan, Revert } from "../../shared/kinds/rollback/status.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { ifServed, isPermanent } from "../../shared/kubernetes/errors.ts";
import { patchWithRetry } from "../../shared/kubernetes/patch.ts";
import { HELM_RELEASES, KUSTOMIZATIONS } from "../../shared/kubernetes/resources.ts";
import { mayReach } from "../../shared/workloads/access.ts";
import { commitIn, fluxOwnerOf, readFluxObject, type FluxObject } from "../../shared/workloads/flux.ts";
import { ROLLBACK_ANNOTATION } from "../../shared/workloads/live.ts";
import type { RollbackContext } from "./methods/method.ts";
import { ownersOf } from "./rules/field-managers.ts";

interface Kustomization {
  readonly title: string;
  /** Whether it goes on applying the object. One that may not be read is taken to. */
  readonly applies: boolean;
  readonly flux?: FluxObject;
}

/** The Kustomization that an object's labels name, unless it is gone. */
export async function fetchKustomization(
  { metadata }: KubernetesObject,
  context: RollbackContext,
): Promise<Kustomization | undefined> {
  const owner = fluxOwnerOf(metadata.labels, "kustomize");
  if (!owner) return undefined;
  const title = `Kustomization ${owner.namespace}/${owner.name}`;
  const applies =
    { ...metadata.labels, ...metadata.annotations }["kustomize.toolkit.fluxcd.io/reconcile"] !== "disabled";
  if (!context.local && !mayReach(context.settings, owner.namespace, metadata.namespace ?? ""))
    return { title, applies };
  try {
    const object = await ifServed((await context.cluster()).get(KUSTOMIZATIONS, owner));
    const flux = object && readFluxObject(object);
    return flux && { title, flux, applies: applies && !flux.spec.suspend };
  } catch (error) {
    if (!isPermanent(error)) throw error;
    return { title, applies };
  }
}

export function revertThrough({ title, flux }: Kustomization): Revert {
  return {
    controller: title,
    path: flux?.spec.path || undefined,
    commit: flux && commitIn(flux.status.lastAttemptedRevision),
  };
}

/** Why a HelmRelease would upgrade its release again after a rollback, if it would. */
export function whyFluxWouldUndo(
  helmRelease: FluxObject,
  parent: Kustomization | undefined,
  maySuspend: boolean,
): string | undefined {
  const { spec, object, title } = helmRelease;
  if (spec.suspend) return undefined;
  if (!maySuspend) return `${title} would upgrade it again. Revert it in Git, or add "suspend: true" to the rollback`;
  const isStatedInGit = ownersOf(object, "spec", "suspend").some(({ operation }) => operation === "Apply");
  return parent?.applies && isStatedInGit
    ? `${parent.title} would resume ${title}, since it sets spec.suspend. Revert it in Git`
    : undefined;
}

export function suspension({ title, object: { metadata } }: FluxObject): RollbackPlan["suspends"] {
  return {
    what: `${title} is suspended`,
    resume: `flux resume helmrelease ${metadata.name} -n ${metadata.namespace ?? ""}`,
  };
}

export async function suspend({ object: { metadata } }: FluxObject, context: RollbackContext): Promise<void> {
  const annotations = { [ROLLBACK_ANNOTATION]: context.run.id };
  const patch = { metadata: { resourceVersion: metadata.resourceVersion, annotations }, spec: { suspend: true } };
  await (await context.cluster()).patch(HELM_RELEASES, metadata, patch);
}

/** Resumes a HelmRelease, if it was this run that suspended it. */
export async function resume({ object, suspends }: RollbackPlan, context: RollbackContext): Promise<void> {
  if (!object || !suspends) return;
  await patchWithRetry(await context.cluster(), HELM_RELEASES, object, ({ metadata }) =>
    metadata.annotations?.[ROLLBACK_ANNOTATION] === context.run.id
      ? { metadata: { annotations: { [ROLLBACK_ANNOTATION]: null } }, spec: { suspend: null } }
      : undefined,
  );
}
