// What an Argo CD Application has deployed, and what it deployed before.

import * as z from "zod";
import { listOf, parse } from "../base/validation.ts";
import { section, text } from "../kargo/fields.ts";
import type { RevisionReference } from "../kinds/workload-health/status.ts";
import type { KubernetesObject } from "../kubernetes/cluster.ts";
import { identityOf } from "./pod-controller.ts";

/** Asks Argo CD to compare the Application with the cluster again, and to assess its health. */
export const REFRESH_ANNOTATION = "argocd.argoproj.io/refresh";

// The other fields of a source are kept, since they are sent back as they were.
const source = z.looseObject({
  repoURL: z.string().optional(),
  path: z.string().optional(),
  chart: z.string().optional(),
});
const sources = { source: source.nullish(), sources: listOf(source) };
const revisions = { revision: text, revisions: listOf(text) };
const syncSchema = z.object({ ...revisions, ...sources });
const operation = section({ sync: section({ ...syncSchema.shape, dryRun: z.boolean().nullish() }) });
const automated = z.object({ enabled: z.boolean().nullish(), prune: z.boolean().nullish() }).nullish();

const applicationSchema = z.object({
  spec: section({ ...sources, syncPolicy: section({ automated, syncOptions: listOf(text) }) }),
  status: section({
    sync: section(revisions),
    resources: listOf(z.object({ group: text, kind: text, namespace: text, name: text, status: text })),
    history: listOf(syncSchema),
    reconciledAt: text,
    operationState: z
      .object({ phase: text, message: text, finishedAt: text, operation, syncResult: syncSchema.nullish() })
      .nullish(),
  }),
});

/** One sync: a revision for each source. */
export interface Sync {
  readonly identity: string;
  readonly revisions: readonly string[];
  readonly sources: readonly z.output<typeof source>[];
  /** Whether Argo CD has these as `sources` and `revisions`, rather than as one of each. */
  readonly multiple: boolean;
}

export interface Application extends z.output<typeof applicationSchema> {
  readonly object: KubernetesObject;
  /** The last sync, whatever came of it. One that failed is not in the history. */
  readonly live?: Sync;
  /** Newest first. */
  readonly history: readonly Sync[];
  /** Whether an operation has been asked for or is under way. */
  readonly busy: boolean;
}

/** Throws `InvalidInput` for a field of the wrong type. */
export function readApplication(object: KubernetesObject): Application {
  const { spec, status } = parse(applicationSchema, object);
  const syncOf = (given: z.output<typeof syncSchema>): Sync => {
    const from = given.source || given.sources.length > 0 ? given : spec;
    const multiple = from.sources.length > 0;
    const content = multiple
      ? { revisions: given.revisions, sources: from.sources }
      : { revisions: [given.revision], sources: from.source ? [from.source] : [] };
    return { ...content, multiple, identity: identityOf(object.metadata.uid, content) };
  };
  const history = status.history.map(syncOf).reverse();
  const state = status.operationState;
  const running = state?.phase === "Running" || state?.phase === "Terminating";
  // Argo CD applies the first objects before it stores the result.
  const attempted = state?.operation.sync.dryRun
    ? undefined
    : (state?.syncResult ?? (running ? state.operation.sync : undefined));
  const live = attempted && (attempted.revision || attempted.revisions.length > 0) ? syncOf(attempted) : history[0];
  return { object, spec, status, history, live, busy: running || Boolean(object.operation) };
}

export function syncText({ revisions: each }: Pick<Sync, "revisions">): string {
  return each.join(" + ");
}

export function referenceToSync({ object: { metadata } }: Application, sync: Sync): RevisionReference {
  const { namespace = "", name } = metadata;
  return { type: "app", namespace, name, identity: sync.identity, revision: syncText(sync) };
}
