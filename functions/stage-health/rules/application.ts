import * as z from "zod";
import { listOf, section, text } from "../../../shared/kargo/fields.ts";
import { parse } from "../../../shared/parse.ts";

const time = z.iso.datetime({ offset: true, error: "must be a time such as 2026-03-01T10:00:00Z" }).nullish();
const source = z.object({ repoURL: text, chart: text });
const revisions = { revision: text, revisions: listOf(text) };

const applicationSchema = z.object({
  metadata: section({
    deletionTimestamp: text,
    annotations: section({ "kargo.akuity.io/authorized-stage": text, "argocd.argoproj.io/refresh": text }),
  }),
  spec: section({ source: source.nullish(), sources: listOf(source), destination: section({ namespace: text }) }),
  operation: section({ sync: z.object({}).nullish() }),
  status: section({
    health: section({ status: text, message: text }),
    sync: section({ status: text, ...revisions }),
    reconciledAt: time,
    conditions: listOf(z.object({ type: text, message: text })),
    operationState: z
      .object({
        phase: text,
        message: text,
        finishedAt: time,
        operation: section({ sync: section({ dryRun: z.boolean().nullish(), resources: listOf(z.unknown()) }) }),
        syncResult: section(revisions),
      })
      .nullish(),
  }),
});

/** The fields of an Argo CD Application that bear on health. */
export type Application = z.output<typeof applicationSchema>;

/** Throws `InvalidInput` for a field of the wrong type. */
export function readApplication(object: unknown): Application {
  return parse(applicationSchema, object);
}

export function sourcesOf({ spec }: Application): z.output<typeof source>[] {
  return spec.sources.length > 0 ? spec.sources : spec.source ? [spec.source] : [];
}

export function revisionsOf({ revision, revisions }: { revision: string; revisions: string[] }): string[] {
  return revisions.length > 0 ? revisions : [revision];
}

/** Argo CD has not looked at the Application since its last sync, so its health is that of what ran before. */
export function isStale({ status: { operationState, reconciledAt } }: Application): boolean {
  if (!operationState?.finishedAt) return false;
  return !reconciledAt || Date.parse(reconciledAt) < Date.parse(operationState.finishedAt);
}

/** Whether the Application deploys to a namespace, or lets the Stages of the Kargo project there update it. */
export function concerns({ metadata, spec }: Application, namespace: string): boolean {
  const stages = metadata.annotations["kargo.akuity.io/authorized-stage"].split(",");
  const projects = stages.map((stage) => stage.trim().split(":")[0]);
  return spec.destination.namespace === namespace || projects.includes(namespace) || projects.includes("*");
}
