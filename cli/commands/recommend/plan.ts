// Matches recommendations with the values in a repository, and decides what `--write` changes and what it leaves.

import { boundsOn, optsIn, withinBounds } from "../../../functions/admission/index.ts";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { quantityAmount, type Amount } from "../../../shared/base/quantity.ts";
import { quoted } from "../../../shared/base/text.ts";
import { PREFIX } from "../../../shared/config/names.ts";
import type { PodScalerConfig } from "../../../shared/config/pod-scaler.ts";
import { amountText, numberOf, perResource, type ResourceName } from "../../../shared/right-sizing/amounts.ts";
import {
  changeRules,
  changesFor,
  HOLDS,
  running,
  type Change,
  type Stated,
} from "../../../shared/right-sizing/change.ts";
import {
  CONSTRAINT_RESOURCES,
  isAutoscaled,
  NO_CONSTRAINTS,
  SCALED_OBJECT,
  withObject,
} from "../../../shared/right-sizing/constraints.ts";
import type {
  ContainerSizing,
  NamespaceConstraints,
  Recommendation,
  Sizing,
} from "../../../shared/right-sizing/records.ts";
import { rowsOf, type Row } from "../../../shared/right-sizing/rows.ts";
import { ownerKey } from "../../../shared/right-sizing/workload.ts";
import { allContainers, type Declared, type DeclaredContainer, type Setting } from "./declared.ts";
import type { Repository } from "./repository.ts";
import { TEMPLATED, type Edit, type Field } from "./source-file.ts";

export interface Changed {
  readonly row: Row;
  readonly from: string;
  readonly to: string;
  readonly limit?: { readonly from: string; readonly to: string };
  /** Why it does not go all the way to the recommendation. */
  readonly remark?: string;
  /** As in `apps/web.yaml:12`. */
  readonly position: string;
  readonly edits: readonly Edit[];
}

export interface LeftAlone {
  readonly row: Row;
  /** It completes the sentence "It was left alone because ...". */
  readonly reason: string;
}

/** Both are in order of what matters. A request that fits is in neither. */
export interface WritePlan {
  readonly changed: readonly Changed[];
  readonly leftAlone: readonly LeftAlone[];
}

export const NO_FILE = "no file declares it";

export interface WriteSources {
  readonly repository: Repository;
  readonly declared: readonly Declared[];
  readonly settings: PodScalerConfig;
  /** What a stack knows of each namespace. Objects in the repository are added to it. */
  readonly facts?: ReadonlyMap<string, NamespaceConstraints>;
  readonly only?: "under" | "over";
}

/** A Rollout with a `workloadRef` has its pods' template in a Deployment, which then runs none of its own. */
export function declarationsOf({ namespace, kind, name }: Recommendation, all: readonly Declared[]): Declared[] {
  const here = all.filter((one) => (one.namespace ?? namespace) === namespace);
  const rollouts = here.filter(({ workloadRef }) => workloadRef !== undefined);
  const referents = ({ workloadRef = "" }: Declared): Declared[] =>
    here.filter((one) => one.kind === "Deployment" && one.names.includes(workloadRef));
  const named = here.filter(
    (one) => one.names[0] === name && ownerKey({ kind: one.kind, name }) === ownerKey({ kind, name }),
  );
  const own = named.filter((one) => !rollouts.some((rollout) => referents(rollout).includes(one)));
  return own.flatMap((one) => (one.workloadRef === undefined ? one : referents(one)));
}

export function planWrite(recommendations: readonly Recommendation[], sources: WriteSources): WritePlan {
  const { repository, declared, settings } = sources;
  const matches = new Map(recommendations.map((one) => [one, declarationsOf(one, declared)]));
  const users = countUsers(declared, [...matches.values()].flat());
  const constraints = repository.allDocuments().filter(isConstraint);

  const namespaces = new Set(recommendations.map(({ namespace }) => namespace));
  const allFacts = new Map([...namespaces].map((namespace) => [namespace, factsOf(namespace, constraints, sources)]));

  const outcomes = new Map<string, (row: Row) => Changed | LeftAlone | undefined>();
  for (const [workload, found] of matches) {
    const problem = problemWith(workload, found, repository);
    const facts = allFacts.get(workload.namespace) ?? NO_CONSTRAINTS;
    for (const sizing of workload.containers) {
      const [declaration] = found;
      const container = declaration && allContainers(declaration).find(({ name }) => name === sizing.name);
      outcomes.set(idOf({ ...workload, container: sizing.name }), (row) => {
        if (problem === undefined && declaration && container) {
          return decide(row, { workload, sizing, declaration, container, facts, users }, sources);
        }
        const isWanted = (row.next ?? row.heldBy) && row.replicas > 0 && isChosen(row.fit === "over", sources);
        const reason = problem ?? `${declaration?.source ?? ""} has no container of this name`;
        return isWanted ? { row, reason } : undefined;
      });
    }
  }
  const all = rowsOf(recommendations, settings).flatMap((row) => outcomes.get(idOf(row))?.(row) ?? []);
  return { changed: all.filter((one) => "edits" in one), leftAlone: all.filter((one) => "reason" in one) };
}

function idOf({ namespace, kind, name, container }: Pick<Row, "namespace" | "kind" | "name" | "container">): string {
  return [namespace, kind, name, container].join("/");
}

function isChosen(lowers: boolean, { only }: WriteSources): boolean {
  return only === undefined || lowers === (only === "over");
}

/** How many containers get each value. A declaration counts once for each workload that it matches, or once if none. */
function countUsers(declared: readonly Declared[], matched: readonly Declared[]): Map<string, number> {
  const [users, isMatched] = [new Map<string, number>(), new Set(matched)];
  for (const { settings } of [...matched, ...declared.filter((one) => !isMatched.has(one))].flatMap(allContainers)) {
    for (const { id } of settings.values()) users.set(id, (users.get(id) ?? 0) + 1);
  }
  return users;
}

/** Why none of a workload's values can be edited, if that is so. */
function problemWith(
  { name }: Recommendation,
  found: readonly Declared[],
  { unreadable }: Repository,
): string | undefined {
  const [declaration, ...others] = found;
  if (others.length > 0) return `it is declared several times, in ${found.map(({ source }) => source).join(" and ")}`;
  // A file that could not be read may be a second declaration, or a patch.
  const names = declaration?.names ?? [name];
  const suspect = unreadable.find(({ text }) =>
    [...text.matchAll(/\bname"?: *["']?([\w.-]+)/g)].some(([, word = ""]) => names.includes(word)),
  );
  if (suspect) return `${suspect.path} names it and cannot be read: ${suspect.reason}`;
  if (!declaration) return NO_FILE;
  return optsIn(declaration.annotations) === false
    ? `it opts out with the annotation ${PREFIX}scale`
    : declaration.doubt;
}

function isConstraint(document: Field): boolean {
  return [SCALED_OBJECT, ...CONSTRAINT_RESOURCES.map(({ kind }) => kind)].includes(document.get("kind").text ?? "");
}

function factsOf(namespace: string, documents: readonly Field[], { facts }: WriteSources): NamespaceConstraints {
  return documents
    .filter((document) => (document.get("metadata", "namespace").text ?? namespace) === namespace)
    .reduce(
      (known, document) => {
        try {
          return withObject(known, document.get("kind").text, document.data());
        } catch (error) {
          // A patch of such an object lacks the fields that the whole one has.
          if (error instanceof InvalidInput) return known;
          throw error;
        }
      },
      facts?.get(namespace) ?? NO_CONSTRAINTS,
    );
}

interface Match {
  readonly workload: Recommendation;
  readonly sizing: ContainerSizing;
  readonly declaration: Declared;
  readonly container: DeclaredContainer;
  readonly facts: NamespaceConstraints;
  readonly users: ReadonlyMap<string, number>;
}

function decide(row: Row, match: Match, sources: WriteSources): Changed | LeftAlone | undefined {
  const { workload, sizing, declaration, container, facts } = match;
  const { resource } = row;
  const controllers = [workload, ...declaration.names.map((name) => ({ kind: declaration.kind, name }))];
  const sizings = perResource((one): Sizing => {
    const autoscaled = controllers.some((controller) => isAutoscaled(facts, controller, one, sizing.name));
    return { ...sizing[one], ...(autoscaled && { autoscaled }) };
  });
  const stated = { cpu: statedIn(match, "cpu"), memory: statedIn(match, "memory") };
  const before = stated[resource];
  const change = changesFor(sizings, stated, changeRules(sources.settings))[resource];
  const { request, limit, heldBy } = change;
  const lowers = (request ?? quantityAmount.safeParse(row.recommended).data ?? 0n) < (before.request ?? 0n);
  if (!isChosen(lowers, sources)) return undefined;
  if (request === undefined) return heldBy && { row, reason: HOLDS[heldBy] };

  // A request that is left out equals the limit, and follows it.
  const followsLimit = request === limit && !container.settings.has(`requests.${resource}`);
  const amounts = new Map<Setting, Amount>();
  if (!followsLimit) amounts.set(`requests.${resource}`, request);
  if (limit !== undefined) amounts.set(`limits.${resource}`, limit);
  const reason = objectionTo(change, before, resource, lowers, match);
  if (reason) return { row, reason };

  const text = (amount: Amount | undefined): string => amountText(resource, amount ?? 0n);
  const fields: [Field, Amount][] = [];
  for (const [setting, amount] of amounts) {
    const field = container.settings.get(setting);
    if (!field) return { row, reason: `no file sets its ${setting}, which should be ${text(amount)}` };
    const obstacle = obstacleTo(field, match);
    if (obstacle) return { row, reason: `the value at ${field.position} ${obstacle}` };
    fields.push([field, amount]);
  }
  return {
    row,
    from: text(before.request),
    to: text(request),
    ...(limit !== undefined && { limit: { from: text(before.limit), to: text(limit) } }),
    ...(heldBy && { remark: HOLDS[heldBy] }),
    position: fields[0]?.[0].position ?? "",
    edits: fields.map(([field, amount]) => field.replacement(text(amount), numberOf(amount))),
  };
}

/** What the files say, or what the running pods have where the files say nothing that can be read. */
function statedIn({ container: { settings }, sizing }: Match, resource: ResourceName): Stated {
  const deployed = running(sizing[resource]);
  const amountAt = (setting: Setting): Amount | undefined => quantityAmount.safeParse(settings.get(setting)?.text).data;
  const limit = amountAt(`limits.${resource}`) ?? deployed.limit;
  const implied = deployed.request === deployed.limit ? limit : deployed.request;
  return { request: amountAt(`requests.${resource}`) ?? implied, limit };
}

function objectionTo(
  change: Change,
  before: Stated,
  resource: ResourceName,
  lowers: boolean,
  { declaration, facts }: Match,
): string | undefined {
  if (!lowers && declaration.kind === "DaemonSet" && !optsIn(declaration.annotations)) {
    return `a DaemonSet is raised only if its pods have the annotation ${PREFIX}scale: "true"`;
  }
  const bounds = boundsOn(resource, facts.limits).filter(({ type }) => type === "Container");
  const isAllowed = ({ request, limit }: Stated): boolean => withinBounds(bounds, [{ request, limit, role: "main" }]);
  return isAllowed(before) && !isAllowed({ ...before, ...change }) ? "a LimitRange would refuse the pod" : undefined;
}

/** It completes the sentence "The value ...". */
function obstacleTo(field: Field, { users }: Match): string | undefined {
  if (field.isTemplated) return TEMPLATED;
  if (field.obstacle) return field.obstacle;
  if (!quantityAmount.safeParse(field.text).success) return `is ${quoted(field.text ?? "", 40)}, which is no quantity`;
  return (users.get(field.id) ?? 0) > 1 ? "is also used by another workload or overlay" : undefined;
}
