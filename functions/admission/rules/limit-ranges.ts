import { amountOf, MILLI, type Amount } from "../../../shared/base/quantity.ts";
import { larger, smaller, type ResourceName } from "../../../shared/right-sizing/amounts.ts";
import type { LimitRule } from "../../../shared/right-sizing/records.ts";
import type { Container } from "./pod.ts";

/** One resource of a container, or of a whole pod. */
export interface RequestAndLimit {
  readonly request?: Amount;
  readonly limit?: Amount;
}

/** What one entry of a LimitRange says of one resource. */
export interface Bound {
  readonly type: LimitRule["type"];
  readonly min?: Amount;
  readonly max?: Amount;
  readonly ratio?: Amount;
  /** The limit of a container that states none. */
  readonly fallback?: Amount;
}

/** Has an entry for each rule that mentions the resource at all, if only to give it a default. */
export function boundsOn(resource: ResourceName, rules: readonly LimitRule[]): Bound[] {
  return rules.flatMap((rule) => {
    const [min, max, ratio, fallback] = [rule.min, rule.max, rule.maxLimitRequestRatio, rule.default].map((field) => {
      const text = field?.[resource];
      return text === undefined ? undefined : amountOf(text);
    });
    return (min ?? max ?? ratio ?? fallback) === undefined ? [] : { type: rule.type, min, max, ratio, fallback };
  });
}

/**
 * Whether a default is yet to be filled in, as in a sidecar that an earlier webhook has just added. The API server
 * does that next, and then calls us again.
 */
export function awaitsDefault(resource: ResourceName, rules: readonly LimitRule[], container: Container): boolean {
  return rules.some(
    (rule) =>
      (rule.default?.[resource] !== undefined && container.limits[resource] === undefined) ||
      (rule.defaultRequest?.[resource] !== undefined && container.requests[resource] === undefined),
  );
}

/**
 * Whether a raise could use up the room that a later webhook's sidecar needs under a pod's maximum. Where every
 * container gets a limit it cannot, since the limits must fit and no request passes its own.
 */
export function mayCrowdOut(bounds: readonly Bound[]): boolean {
  const hasPodMax = bounds.some(({ type, max }) => type === "Pod" && max !== undefined);
  return hasPodMax && bounds.every(({ fallback }) => fallback === undefined);
}

/** The most that any one container may have. */
export function ceilingOf(bounds: readonly Bound[]): Amount | undefined {
  const [first, ...others] = bounds.flatMap(({ max }) => max ?? []);
  return first === undefined ? undefined : others.reduce(smaller, first);
}

/** Whether the API server's LimitRanger would let these through. */
export function withinBounds(
  bounds: readonly Bound[],
  shares: readonly (RequestAndLimit & Pick<Container, "role">)[],
): boolean {
  return bounds.every((bound) =>
    bound.type === "Pod"
      ? satisfies(bound, { request: total(shares, "request"), limit: total(shares, "limit") })
      : shares.every((share) => satisfies(bound, share)),
  );
}

function satisfies({ min, max, ratio }: Bound, { request, limit }: RequestAndLimit): boolean {
  if (min !== undefined && (request === undefined || smaller(request, limit) < min)) return false;
  if (max !== undefined && (limit === undefined || larger(limit, request ?? 0n) > max)) return false;
  if (ratio === undefined) return true;
  if (!request || !limit) return false;
  // In floating point, as the API server has it: there, a ratio that is met exactly can still be refused.
  return (Number(limit / MILLI) / Number(request / MILLI)) * 1000 <= Number(ratio / MILLI);
}

/** Sidecars and main containers run together. An init container runs beside the sidecars that started before it. */
function total(
  shares: readonly (RequestAndLimit & Pick<Container, "role">)[],
  field: keyof RequestAndLimit,
): Amount | undefined {
  if (shares.every((share) => share[field] === undefined)) return undefined;
  let [running, peak] = [0n, 0n];
  for (const { role, [field]: amount = 0n } of shares) {
    if (role === "init") peak = larger(peak, running + amount);
    else running += amount;
  }
  return larger(peak, running);
}
