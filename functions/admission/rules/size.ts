import { larger, smaller, type Amount, type ResourceName } from "../../../shared/scaling/amounts.ts";
import type { NamespaceFacts } from "../../../shared/scaling/records.ts";
import type { Policy } from "../../../shared/scaling/settings.ts";
import { MEBI, roundUp } from "../../../shared/units/quantity.ts";
import { ownerBehind, ownerKey } from "../../../shared/workload/identity.ts";
import { boundsOn, ceilingOf, withinBounds, type Share } from "./limit-ranges.ts";
import type { Container, Pod, Requirements } from "./pod.ts";

/** By container name. */
export type Recommended = ReadonlyMap<string, Requirements>;

/** What becomes of one resource of one container. */
export interface Sized extends Share, Pick<Container, "role"> {
  readonly container: Container;
  readonly resource: ResourceName;
  readonly recommended?: Amount;
  /** What kept the request from the recommendation, or lowered it. */
  readonly heldBy?: "cap" | "limit" | "limitRange" | "autoscaler";
}

interface Room {
  readonly cap: Amount;
  /** Whether the cap also lowers what was asked for. */
  readonly lowers: boolean;
  readonly ceiling?: Amount;
  readonly limits: "keep" | "drop" | "double";
}

/**
 * One resource of all the containers, since a LimitRange can bound their sum. Every amount is the larger or smaller
 * of fixed ones, and never a multiple of what came in, so a second pass changes nothing.
 */
export function size(
  pod: Pod,
  resource: ResourceName,
  recommended: Recommended,
  facts: NamespaceFacts,
  policy: Policy,
): Sized[] {
  const bounds = boundsOn(resource, facts.limits);
  const autoscaled = autoscaledIn(pod, resource, facts);
  const attempt = (limits: Room["limits"]): Sized[] => {
    const room = { cap: policy.caps[resource], lowers: policy.ci, ceiling: ceilingOf(bounds), limits };
    return pod.containers.map((container) => {
      const ours = recommended.get(container.name);
      return autoscaled(container)
        ? { ...untouched(container, resource, ours), heldBy: "autoscaler" }
        : sizeOne(container, resource, ours, room);
    });
  };

  // A LimitRange would bring a dropped CPU limit back, perhaps below the request, or refuse the pod for lacking one.
  const mutation = resource === "memory" ? "double" : bounds.length === 0 ? "drop" : "keep";
  for (const limits of policy.mutateLimits ? ([mutation, "keep"] as const) : (["keep"] as const)) {
    const sized = attempt(limits);
    if (withinBounds(bounds, sized)) return sized;
  }
  return pod.containers.map((container) => ({
    ...untouched(container, resource, recommended.get(container.name)),
    heldBy: "limitRange",
  }));
}

function untouched(container: Container, resource: ResourceName, ours: Requirements | undefined): Sized {
  const { role, requests, limits } = container;
  const recommended = ours?.requests[resource];
  return { container, role, resource, recommended, request: requests[resource], limit: limits[resource] };
}

function sizeOne(container: Container, resource: ResourceName, ours: Requirements | undefined, room: Room): Sized {
  const before = untouched(container, resource, ours);
  const { request: theirs = 0n, recommended = 0n } = before;
  const wanted = recommended <= theirs ? theirs : resource === "memory" ? roundUp(recommended, MEBI) : recommended;
  const capped = smaller(wanted, room.lowers ? room.cap : larger(room.cap, theirs));
  const bounded = smaller(capped, room.ceiling === undefined ? undefined : larger(room.ceiling, theirs));
  const limit = ours ? limitFor(before.limit, bounded, ours.limits[resource], room) : before.limit;
  const request = smaller(bounded, limit);
  const heldBy = request < bounded ? "limit" : bounded < capped ? "limitRange" : capped < wanted ? "cap" : undefined;
  return { ...before, request: request === theirs ? before.request : request, limit, heldBy };
}

function limitFor(
  theirs: Amount | undefined,
  request: Amount,
  ours = 0n,
  { limits, ceiling }: Room,
): Amount | undefined {
  if (limits === "drop") return undefined;
  // No limit, or one of zero, is the largest there is.
  if (!theirs) return theirs;
  return larger(theirs, smaller(larger(ours, limits === "double" ? 2n * request : 0n), ceiling));
}

/** An autoscaler divides use by the request, so a raise would change the number of replicas. */
function autoscaledIn(pod: Pod, resource: ResourceName, facts: NamespaceFacts): (container: Container) => boolean {
  const owners = [pod.controller, pod.controller && ownerBehind(pod.controller)].map((one) => one && ownerKey(one));
  const scaled = facts.autoscaled.filter((entry) => entry.resource === resource && owners.includes(entry.owner));
  return ({ name }) => scaled.some(({ container = name }) => container === name);
}
