import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { listOf, parse } from "../../../shared/base/validation.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import { section, text } from "../../../shared/kargo/fields.ts";

/** Set to "true" on an Application whose workloads may be OutOfSync and still count as healthy. */
export const ALLOW_DRIFT = `${PREFIX}allow-drift` as const;

const time = z.iso.datetime({ offset: true, error: "must be a time such as 2026-03-01T10:00:00Z" }).nullish();
const flag = z.boolean().nullish();
// The other fields are kept, because two sources that differ only in their Helm values are not the same.
const source = z.looseObject({ repoURL: text, chart: text, targetRevision: text });
const sources = { source: source.nullish(), sources: listOf(source) };
const revisions = { revision: text, revisions: listOf(text) };
const resource = { group: text, kind: text, name: text, status: text };
const hydration = section({ phase: text, message: text, drySHA: text, hydratedSHA: text });

const applicationSchema = z.object({
  metadata: section({
    deletionTimestamp: text,
    annotations: section({
      "kargo.akuity.io/authorized-stage": text,
      "argocd.argoproj.io/refresh": text,
      [ALLOW_DRIFT]: text,
    }),
  }),
  spec: section({
    ...sources,
    sourceHydrator: z.object({ drySource: source }).nullish(),
    destination: section({ namespace: text }),
  }),
  operation: section({ sync: z.object({}).nullish() }),
  status: section({
    health: section({ status: text, message: text, lastTransitionTime: time }),
    sync: section({ status: text, ...revisions, comparedTo: section(sources) }),
    reconciledAt: time,
    conditions: listOf(z.object({ type: text, message: text })),
    resources: listOf(z.object({ ...resource, hook: flag, requiresPruning: flag })),
    summary: section({ images: listOf(text) }),
    history: listOf(z.object({ ...revisions, ...sources, deployedAt: time })),
    sourceHydrator: section({ currentOperation: hydration, lastSuccessfulOperation: hydration }),
    operationState: z
      .object({
        phase: text,
        message: text,
        finishedAt: time,
        operation: section({ sync: section({ dryRun: flag, resources: listOf(z.unknown()) }) }),
        syncResult: section({
          ...revisions,
          ...sources,
          resources: listOf(z.object({ ...resource, hookType: text, hookPhase: text, images: listOf(text) })),
        }),
      })
      .nullish(),
  }),
});

/** The fields of an Argo CD Application that affect its health. */
export type Application = z.output<typeof applicationSchema>;
export type ManagedResource = Application["status"]["resources"][number];
type Source = z.output<typeof source>;

/** What Argo CD renders manifests from: a revision for each source. */
export interface DesiredState {
  readonly revisions: readonly string[];
  readonly sources: readonly Source[];
}

interface SourceFields {
  readonly source?: Source | null;
  readonly sources: readonly Source[];
}

/** Throws `InvalidInput` for a field of the wrong type. */
export function readApplication(object: unknown): Application {
  return parse(applicationSchema, object);
}

/** Whether the Application deploys to a namespace, or lets the Stages of the Kargo project there update it. */
export function concerns({ metadata, spec }: Application, namespace: string): boolean {
  const stages = metadata.annotations["kargo.akuity.io/authorized-stage"].split(",");
  const projects = stages.map((stage) => stage.trim().split(":")[0]);
  return spec.destination.namespace === namespace || projects.includes(namespace) || projects.includes("*");
}

export function sourcesOf({ spec }: Application): readonly Source[] {
  return spec.sourceHydrator ? [spec.sourceHydrator.drySource] : sourcesIn(spec);
}

function sourcesIn({ source, sources }: SourceFields): readonly Source[] {
  return sources.length > 0 ? sources : source ? [source] : [];
}

export function desiredState(fields: SourceFields & { revision: string; revisions: string[] }): DesiredState {
  return { revisions: fields.revisions.length > 0 ? fields.revisions : [fields.revision], sources: sourcesIn(fields) };
}

/** What Argo CD last compared the cluster with. It moves on a push, before anything is deployed. */
export function comparedState({ status: { sync } }: Application): DesiredState {
  return desiredState({ ...sync, ...sync.comparedTo });
}

/** What the last sync set out to apply, whatever came of it. A dry run applies nothing. */
export function attemptedState({ status: { operationState } }: Application): DesiredState | undefined {
  if (!operationState || operationState.operation.sync.dryRun) return undefined;
  const state = desiredState(operationState.syncResult);
  return state.revisions.some(Boolean) ? state : undefined;
}

export function hasFailed({ status: { operationState } }: Application): boolean {
  return operationState?.phase === "Failed" || operationState?.phase === "Error";
}

export function isSameState(one: DesiredState, other: DesiredState): boolean {
  const comparable = one.sources.length > 0 && other.sources.length > 0;
  return (
    isDeepStrictEqual(one.revisions, other.revisions) && (!comparable || isDeepStrictEqual(one.sources, other.sources))
  );
}

export function outOfSync({ status }: Application): ManagedResource[] {
  return status.resources.filter((each) => each.status === "OutOfSync" && !each.hook);
}

/** Whether the cluster has all that Argo CD compared it with, though perhaps also resources that need pruning. */
export function hasComparedState(application: Application): boolean {
  const differing = outOfSync(application);
  if (application.status.sync.status === "Synced") return true;
  return differing.length > 0 && differing.every(({ requiresPruning }) => requiresPruning);
}

/** Argo CD has not looked at the Application since its last sync, so its health is that of what ran before. */
export function isStale(application: Application): boolean {
  const { operationState, reconciledAt, health } = application.status;
  if (!operationState?.finishedAt) return false;
  if (!reconciledAt) return true;
  const finishedAt = Date.parse(operationState.finishedAt);
  if (Date.parse(reconciledAt) !== finishedAt) return Date.parse(reconciledAt) < finishedAt;

  // Times have whole seconds, so this comparison may be the one that led to the sync. It came after the sync only if
  // health has changed since, or if it found what the sync applied.
  if (health.lastTransitionTime && Date.parse(health.lastTransitionTime) > finishedAt) return false;
  // A failed sync leaves the cluster OutOfSync, and is judged without its health.
  if (!hasComparedState(application)) return !hasFailed(application);
  const compared = comparedState(application);
  return !isSameState(compared, attemptedState(application) ?? compared);
}
