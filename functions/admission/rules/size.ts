import { MEBI, roundUp, type Amount } from "../../../shared/base/quantity.ts";
import { larger, smaller, UNIT, type ResourceName } from "../../../shared/right-sizing/amounts.ts";
import { isAutoscaled } from "../../../shared/right-sizing/constraints.ts";
import type { NamespaceConstraints } from "../../../shared/right-sizing/records.ts";
import type { Policy } from "../../../shared/right-sizing/settings.ts";
import {
  awaitsDefault,
  boundsOn,
  ceilingOf,
  mayCrowdOut,
  withinBounds,
  type Bound,
  type RequestAndLimit,
} from "./limit-ranges.ts";
import type { Container, IncomingPod, Requirements } from "./pod.ts";

interface ContainerRecommendation extends Requirements {
  /** The most memory that an OOM kill showed to be too little. */
  readonly killedAt?: Amount;
}

/** By container name. */
export type Recommended = ReadonlyMap<string, ContainerRecommendation>;

/** The planned request and limit for one resource of one container. */
export interface Sized extends RequestAndLimit, Pick<Container, "role"> {
  readonly container: Container;
  readonly resource: ResourceName;
  readonly recommended?: Amount;
  /** What kept the request from the recommendation, or lowered it. */
  readonly heldBy?: "cap" | "limit" | "limitRange" | "autoscaler" | "qosClass";
}

interface SizeBounds {
  readonly cap: Amount;
  /** Whether the cap also lowers what was asked for. */
  readonly lowers: boolean;
  readonly bounds: readonly Bound[];
  /** `double` is twice the request, and `afterKill` is twice what an OOM kill showed to be too little. */
  readonly limits: "keep" | "drop" | "double" | "afterKill";
}

/**
 * Sizes one resource for all of a pod's containers together, since a LimitRange can bound their sum. Every result is
 * the minimum or maximum of fixed amounts, and never a multiple of the input, so a second pass changes nothing.
 */
export function size(
  pod: IncomingPod,
  resource: ResourceName,
  recommended: Recommended,
  facts: NamespaceConstraints,
  policy: Policy,
): Sized[] {
  const bounds = boundsOn(resource, facts.limits);
  const attempt = (limits: SizeBounds["limits"]): Sized[] => {
    const room = { cap: policy.caps[resource], lowers: policy.ci, bounds, limits };
    return pod.containers.map((container) => {
      const ours = recommended.get(container.name);
      return pod.controller && isAutoscaled(facts, pod.controller, resource, container.name)
        ? { ...untouched(container, resource, ours), heldBy: "autoscaler" }
        : sizeOne(container, resource, ours, room);
    });
  };

  const isUnsafe = mayCrowdOut(bounds) || pod.containers.some((one) => awaitsDefault(resource, facts.limits, one));
  for (const limits of isUnsafe ? [] : limitStrategies(resource, bounds, policy)) {
    const sized = attempt(limits);
    if (withinBounds(bounds, sized)) return sized;
  }
  return pod.containers.map((container) => ({
    ...untouched(container, resource, recommended.get(container.name)),
    heldBy: "limitRange",
  }));
}

/** What to do with limits, in order of preference. */
function limitStrategies(
  resource: ResourceName,
  bounds: readonly Bound[],
  { mutateLimits, ci }: Policy,
): SizeBounds["limits"][] {
  if (!mutateLimits) return ["keep"];
  // A LimitRange would bring a dropped limit back, perhaps below the request, or refuse the pod for lacking one.
  if (resource === "cpu") return bounds.length === 0 ? ["drop"] : ["keep"];
  // A pod's total is not known until every webhook has added its containers.
  if (bounds.some(({ type }) => type === "Pod")) return ["keep"];
  // A runtime that sizes its heap by the limit would fill a limit that followed its usage, and so raise it again.
  return [ci ? "double" : "afterKill", "keep"];
}

function untouched(container: Container, resource: ResourceName, ours: Requirements | undefined): Sized {
  const { role, requests, limits } = container;
  const recommended = ours?.requests[resource];
  return { container, role, resource, recommended, request: requests[resource], limit: limits[resource] };
}

function sizeOne(
  container: Container,
  resource: ResourceName,
  ours: ContainerRecommendation | undefined,
  room: SizeBounds,
): Sized {
  const before = untouched(container, resource, ours);
  const { request: theirs = 0n, recommended = 0n } = before;
  const rounded = resource === "memory" ? roundUp(recommended, MEBI) : recommended;
  const wanted = recommended <= theirs ? theirs : rounded;
  const capped = smaller(wanted, room.lowers ? room.cap : larger(room.cap, theirs));
  const ceiling = ceilingOf(room.bounds);
  const bounded = smaller(capped, ceiling === undefined ? undefined : larger(ceiling, theirs));
  const doubled = { keep: 0n, drop: 0n, double: bounded, afterKill: smaller(ours?.killedAt ?? 0n, room.cap) };
  const wantedLimit = larger(ours?.limits[resource] ?? 0n, 2n * doubled[room.limits]);
  const limit = ours ? limitFor(before.limit, wantedLimit, room) : before.limit;
  // A request that came above its limit is the user's to mend, unless it is our own and a later webhook set the limit.
  const isOurs = room.bounds.length === 0 && theirs === smaller(rounded, room.cap);
  const request = smaller(bounded, limit === undefined || isOurs ? limit : larger(limit, theirs));
  const heldBy = request < bounded ? "limit" : bounded < capped ? "limitRange" : capped < wanted ? "cap" : undefined;
  return { ...before, request: request === theirs ? before.request : request, limit, heldBy };
}

function limitFor(theirs: Amount | undefined, wanted: Amount, { limits, bounds }: SizeBounds): Amount | undefined {
  if (limits === "drop") return undefined;
  // No limit, or one of zero, is the largest there is.
  if (!theirs) return theirs;
  return larger(theirs, smaller(wanted, ceilingOf(bounds)));
}

/**
 * Keeps one raised request just below its limit if the pod would otherwise become Guaranteed. The API server refuses an
 * in-place resize that changes the QoS class, so the owner could not resize such a pod back.
 */
export function keepingQosClass(sized: readonly Sized[]): readonly Sized[] {
  if (!sized.every(({ request, limit }) => limit && request === limit)) return sized;
  const raised = sized.filter(
    ({ container, resource }) => (container.requests[resource] ?? 0n) < (container.limits[resource] ?? 0n),
  );
  const held = raised.find(({ resource }) => resource === "cpu") ?? raised[0];
  if (!held) return sized;
  const request = larger((held.limit ?? 0n) - UNIT[held.resource], held.container.requests[held.resource] ?? 0n);
  return sized.map((one) => (one === held ? { ...one, request, heldBy: "qosClass" } : one));
}
