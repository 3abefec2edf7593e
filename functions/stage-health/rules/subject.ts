import { revisionsIn } from "../../../shared/kargo/freight.ts";
import type { Expectation, Stage, Standing } from "../../../shared/kargo/stage.ts";
import type { StageHealthSpec } from "../../../shared/kinds/stage-health/kind.ts";
import { isNamedBy } from "./judge-application.ts";

/** Bounds what a run stores, and the calls of one step. */
const MOST_APPLICATIONS = 100;

/** What is to be judged: a Stage, or an Application taken as a Stage of one. Each Application has its namespace. */
export interface Subject extends Stage {
  /** As in `Stage "test"`. */
  readonly title: string;
}

export function applicationSubject(
  { app = "", appNamespace, revision }: StageHealthSpec,
  argoNamespace: string,
): Subject {
  const only = { name: app, namespace: appNamespace ?? argoNamespace, wants: { from: "user", revision } } as const;
  const standing = { is: "promoted", applications: [only], issues: [] } as const;
  return { title: `Application "${app}"`, era: "current", standing };
}

export function unreadableSubject({ stage }: StageHealthSpec, why: string): Subject {
  return { title: `Stage "${stage}"`, era: "current", standing: { is: "unsettled", reason: "Unknown", why } };
}

export function stageSubject(stage: Stage, spec: StageHealthSpec, argoNamespace: string): Subject {
  const standing = awaited(stage, spec) ?? placed(stage.standing, argoNamespace);
  return { ...stage, title: `Stage "${spec.stage}"`, standing };
}

export function expectationsOf({ standing }: Subject): readonly Expectation[] {
  return standing.is === "promoted" ? standing.applications : [];
}

export function applicationKey({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace}/${name}`;
}

/** Until the Stage holds what was named, its health, good or bad, is that of something else. */
function awaited({ standing, holding }: Stage, { freight, revision }: StageHealthSpec): Standing | undefined {
  if (standing.is !== "promoted") return undefined;
  const held = holding?.freight ?? [];
  const names = held.map(({ name }) => name);
  const checked = standing.applications.flatMap(({ wants }) => (wants.from === "promotion" ? wants.revisions : []));
  const holds = `it holds ${names.length > 0 ? `Freight ${names.join(" + ")}` : "no Freight"}`;
  const reason = "AwaitingFreight";
  if (freight !== undefined && freight !== holding?.id && !names.some((name) => isNamedBy(name, freight)))
    return { is: "unsettled", reason, why: `${holds}, not ${freight}` };
  if (revision !== undefined && ![...checked, ...held.flatMap(revisionsIn)].some((each) => isNamedBy(each, revision)))
    return { is: "unsettled", reason, why: `${holds}, which does not have the revision ${revision}` };
  return undefined;
}

function placed(standing: Standing, argoNamespace: string): Standing {
  if (standing.is !== "promoted") return standing;
  const latest = new Map<string, Expectation>();
  for (const given of standing.applications) {
    const next = { ...given, namespace: given.namespace || argoNamespace };
    latest.set(applicationKey(next), superseding(latest.get(applicationKey(next)), next));
  }
  if (latest.size <= MOST_APPLICATIONS) return { ...standing, applications: [...latest.values()] };
  const why = `it has ${latest.size} Applications, and the limit is ${MOST_APPLICATIONS}`;
  return { is: "unsettled", reason: "Unknown", why };
}

/** A Promotion may update one Application twice. For each source, the last revision that it names is the one wanted. */
function superseding(earlier: Expectation | undefined, later: Expectation): Expectation {
  if (earlier?.wants.from !== "promotion" || later.wants.from !== "promotion") return later;
  const [before, after] = [earlier.wants.revisions, later.wants.revisions];
  const revisions = after.length === 0 ? before : after.map((revision, index) => revision || (before[index] ?? ""));
  return { ...later, wants: { from: "promotion", revisions } };
}
