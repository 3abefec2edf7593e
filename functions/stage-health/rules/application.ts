import * as z from "zod";
import { truncate } from "../../../shared/base/text.ts";
import { listOf, parse } from "../../../shared/base/validation.ts";
import { section, text } from "../../../shared/kargo/fields.ts";
import { revisionFor } from "../../../shared/kargo/freight.ts";
import type { ExpectedApplication } from "../../../shared/kargo/stage.ts";
import type { HealthState } from "../../../shared/kinds/stage-health/status.ts";

export const MAX_QUOTE_CHARS = 300;
const MAX_CONDITIONS = 5;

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

/** The fields of an Argo CD Application that affect its health. */
export type Application = z.output<typeof applicationSchema>;

/** Throws `InvalidInput` for a field of the wrong type. */
export function readApplication(object: unknown): Application {
  return parse(applicationSchema, object);
}

function sourcesOf({ spec }: Application): z.output<typeof source>[] {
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

const ERROR_CONDITIONS = ["ComparisonError", "InvalidSpecError"];

export interface HealthIssue {
  readonly state: HealthState;
  /** The rest of a sentence that starts with the Application's name. */
  readonly clause: string;
}

type Wants = ExpectedApplication["wants"];

/** What is wrong with an Application. The first rule that finds something decides. */
export function issuesOf(application: Application, wants: Wants): HealthIssue[] {
  const wanted = wantedRevisions(application, wants);
  const blocking = [
    staleHealth(application),
    errorConditions(application),
    syncing(application, wants, wanted),
    failedSync(application),
  ].find((findings) => findings.length > 0);
  if (blocking) return blocking;

  const [revision] = wanted.some(Boolean) ? wrongRevision(application, wants, wanted) : [];
  if (!revision) return unhealthy(application);
  // Before 1.0, Kargo names the health of a wrong revision too.
  return wants.from === "freight" && revision.state === "Unhealthy"
    ? [revision, ...unhealthy(application)]
    : [revision];
}

/** One for each source, where "" is any. */
export function wantedRevisions(application: Application | undefined, wants: Wants): readonly string[] {
  switch (wants.from) {
    case "promotion":
      return wants.revisions;
    case "freight":
      return application ? sourcesOf(application).map((source) => revisionFor(wants.freight, source)) : [];
    case "user": {
      const { revision = "" } = wants;
      const actual = application ? revisionsOf(application.status.sync) : [];
      const found = actual.map((each) => (isNamedBy(each, revision) ? each : ""));
      return found.some(Boolean) ? found : [revision];
    }
  }
}

/** People abbreviate commits. Kargo does not, so what a Stage wants is compared exactly. */
export function isNamedBy(revision: string, name: string): boolean {
  const abbreviates = /^[0-9a-f]{40,64}$/.test(revision) && name.length >= 7 && revision.startsWith(name.toLowerCase());
  return revision === name || abbreviates;
}

function staleHealth(application: Application): HealthIssue[] {
  if (application.metadata.deletionTimestamp) return issue("Unknown", "is being deleted");
  return isStale(application) ? issue("Unknown", "has not had its health assessed since its last sync") : [];
}

function errorConditions({ status }: Application): HealthIssue[] {
  return status.conditions
    .filter(({ type }) => ERROR_CONDITIONS.includes(type))
    .slice(0, MAX_CONDITIONS)
    .flatMap(({ type, message }) => issue("Unhealthy", `has the condition ${type}`, message));
}

/** Even with no revision to compare, health during a sync may be that of what is being replaced. */
function syncing({ operation, status }: Application, wants: Wants, wanted: readonly string[]): HealthIssue[] {
  const checked = wants.from === "promotion" && wanted.some(Boolean);
  if (operation.sync || (status.operationState && !status.operationState.finishedAt))
    return issue(checked ? "Unknown" : "Progressing", "is being synced");
  // The Promotion has synced it, so this cannot be the Application as the Promotion left it.
  return checked && !status.operationState ? issue("Unknown", "has never been synced") : [];
}

function failedSync({ status: { operationState, conditions } }: Application): HealthIssue[] {
  const failed = operationState?.phase === "Failed" || operationState?.phase === "Error";
  const failure = failed ? operationState : conditions.find(({ type }) => type === "SyncError");
  return failure ? issue("Unhealthy", "failed its last sync", failure.message) : [];
}

function wrongRevision(application: Application, wants: Wants, wanted: readonly string[]): HealthIssue[] {
  const actual = revisionsOf(application.status.sync);
  const sources = sourcesOf(application).length;
  if (!actual.some(Boolean)) return issue("Unknown", "reports no revision");
  if (actual.length !== sources || (wants.from !== "user" && wanted.length !== sources)) {
    const counts = `sources (${sources}), revisions (${actual.length}) and wanted revisions (${wanted.length})`;
    return issue("Unknown", `has different numbers of ${counts}`);
  }
  if (!agree(wanted, actual)) return issue("Unhealthy", `is at ${listed(actual)}, not ${listed(wanted)}`);
  return isApplied(application, wanted) ? [] : issue("Progressing", `has seen ${listed(wanted)} but not synced to it`);
}

/** `status.sync.revision` is what Argo CD compared the cluster with. It moves on a push, before anything is deployed. */
function isApplied({ status: { sync, operationState } }: Application, wanted: readonly string[]): boolean {
  if (sync.status === "Synced") return true;
  if (!operationState) return false;
  const { dryRun, resources } = operationState.operation.sync;
  return !dryRun && resources.length === 0 && agree(wanted, revisionsOf(operationState.syncResult));
}

function unhealthy({ status: { health } }: Application): HealthIssue[] {
  if (health.status === "Healthy") return [];
  if (health.status === "") return issue("Progressing", "has no health yet");
  const passing = health.status === "Progressing" || health.status === "Suspended";
  const clause = health.status === "Unknown" ? "has the health Unknown" : `is ${truncate(health.status, 40)}`;
  return issue(passing ? "Progressing" : "Unhealthy", clause, health.message);
}

function agree(wanted: readonly string[], actual: readonly string[]): boolean {
  return wanted.every((revision, index) => revision === "" || revision === actual[index]);
}

function listed(revisions: readonly string[]): string {
  return truncate(revisions.map((revision) => revision || "any").join(" + "), MAX_QUOTE_CHARS);
}

function issue(state: HealthState, clause: string, quote = ""): HealthIssue[] {
  return [{ state, clause: quote ? `${clause}: ${truncate(quote, MAX_QUOTE_CHARS)}` : clause }];
}
