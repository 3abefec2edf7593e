import { amountOf, formatQuantity, MEBI, MILLI, type Amount } from "../base/quantity.ts";

/** The resources that we size. All others pass through untouched. */
export const RESOURCES = ["cpu", "memory"] as const;
export type ResourceName = (typeof RESOURCES)[number];
export type PerResource<Value> = { readonly [Name in ResourceName]?: Value };

/** Memory takes the shorter of its two spellings, so that `2G` and `2Gi` both come back as they went in. */
export function amountText(resource: ResourceName, nano: Amount): string {
  const decimal = formatQuantity({ nano, format: "decimal" });
  const binary = resource === "memory" ? formatQuantity({ nano, format: "binary" }) : decimal;
  return binary.length <= decimal.length ? binary : decimal;
}

export const larger = (a: Amount, b: Amount): Amount => (a > b ? a : b);
export const smaller = (a: Amount, b: Amount | undefined): Amount => (b !== undefined && b < a ? b : a);

export function perResource<Value>(valueOf: (resource: ResourceName) => Value | undefined): PerResource<Value> {
  const [cpu, memory] = RESOURCES.map(valueOf);
  return { ...(cpu !== undefined && { cpu }), ...(memory !== undefined && { memory }) };
}

/** Whether a request is so far below the recommendation that it should be reported. An unset request is not. */
export function isTenfold(requested: Amount, recommended: Amount): boolean {
  return requested > 0n && recommended > 10n * requested;
}

/** The smallest difference that we make in a request. */
export const UNIT: Readonly<Record<ResourceName, Amount>> = { cpu: MILLI, memory: MEBI };

export function optionalAmount(text: string | undefined): Amount | undefined {
  return text === undefined ? undefined : amountOf(text);
}

/** In cores or bytes. */
export function numberOf(amount: Amount): number {
  return Number(amount / MILLI) / 1000;
}
