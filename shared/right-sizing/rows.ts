import { amountOf } from "../base/quantity.ts";
import type { PodScalerConfig } from "../config/pod-scaler.ts";
import { amountText, numberOf, RESOURCES, type ResourceName } from "./amounts.ts";
import { changeRules, changesFor, running, type Hold } from "./change.ts";
import { fitOf, lowestSafe, type Fit } from "./fit.ts";
import type { Recommendation, Sizing } from "./records.ts";

/** One resource of one container of one workload. */
export interface Row extends Sizing, Pick<Recommendation, "namespace" | "kind" | "name"> {
  readonly container: string;
  readonly resource: ResourceName;
  readonly replicas: number;
  readonly fit: Fit;
  /** The request that `--write` would set, given a manifest that agrees with the running pods. */
  readonly next?: string;
  /** Where the request would end up, with enough history and after all the steps. */
  readonly goal?: string;
  readonly heldBy?: Hold;
}

const GIB = 2 ** 30;
const HOURS_PER_MONTH = 730;
/** Without prices, a core weighs as much as 8 GiB, which is about how clouds charge for them. */
const WEIGHTS = { cpu: 8, memory: 1 };

/** The rows in order of what matters. */
export function rowsOf(recommendations: readonly Recommendation[], config: PodScalerConfig = {}): Row[] {
  const rules = changeRules(config);
  const rows = recommendations.flatMap(({ namespace, kind, name, containers }) =>
    containers.flatMap(({ name: container, replicas = 1, cpu, memory }) => {
      const [sizings, stated] = [
        { cpu, memory },
        { cpu: running(cpu), memory: running(memory) },
      ];
      const changes = changesFor(sizings, stated, rules);
      const seasoned = { cpu: { ...cpu, shortHistory: undefined }, memory: { ...memory, shortHistory: undefined } };
      const goals = changesFor(seasoned, stated, { ...rules, maxStep: 1 });
      return RESOURCES.map((resource): Row => {
        const sizing = sizings[resource] ?? {};
        const [next, goal] = [changes, goals].map(({ [resource]: { request } }) =>
          request === undefined ? undefined : amountText(resource, request),
        );
        const judged = { fit: fitOf(resource, sizing), next, goal, heldBy: changes[resource].heldBy };
        return { namespace, kind, name, container, resource, replicas, ...sizing, ...judged };
      });
    }),
  );
  return rows
    .map((row) => ({ row, rank: rankOf(row), size: row.fit === "over" ? wasteOf(row, config) : shortfallOf(row) }))
    .sort((a, b) => a.rank - b.rank || b.size - a.size)
    .map(({ row }) => row);
}

const RANKS: Readonly<Record<Fit, number>> = { starved: 1, under: 1, unset: 2, over: 3, ok: 4, unknown: 5 };

/** A kill comes first, unless the request has been raised enough since. */
function rankOf({ fit, oomKilled }: Row): number {
  return oomKilled && fit !== "ok" && fit !== "over" ? 0 : RANKS[fit];
}

/** How many times the request is too small, or 0 if it is not. */
export function shortfallOf({ fit, requested = "0", recommended = "0" }: Row): number {
  return fit === "starved" || fit === "under" ? numberOf(amountOf(recommended)) / numberOf(amountOf(requested)) : 0;
}

/** What all the replicas request beyond their need, weighted so that CPU and memory can be compared. */
export function wasteOf(row: Row, { prices }: PodScalerConfig): number {
  const { resource, requested = "0", replicas, fit } = row;
  const excess = fit === "over" ? numberOf(amountOf(requested) - lowestSafe(resource, row)) : 0;
  return inUnits(resource, excess) * replicas * (prices ?? WEIGHTS)[resource];
}

function inUnits(resource: ResourceName, value: number): number {
  return resource === "cpu" ? value : value / GIB;
}

/** Across all replicas, in cores and GiB. */
export interface Totals {
  readonly freed: Readonly<Record<ResourceName, number>>;
  readonly added: Readonly<Record<ResourceName, number>>;
  /** It is negative if the changes cost money, and absent without prices. */
  readonly savedPerMonth?: number;
  readonly currency?: string;
}

/** A request that goes from one amount to another, or stays if there is no `to`. */
interface Move extends Pick<Row, "resource" | "replicas"> {
  readonly from?: string;
  readonly to?: string;
}

export function totalsOf(moves: readonly Move[], { prices }: PodScalerConfig): Totals {
  const [freed, added] = [
    { cpu: 0, memory: 0 },
    { cpu: 0, memory: 0 },
  ];
  for (const { resource, replicas, from = "0", to = from } of moves) {
    const difference = inUnits(resource, numberOf(amountOf(to) - amountOf(from))) * replicas;
    (difference < 0 ? freed : added)[resource] += Math.abs(difference);
  }
  const perHour = prices && RESOURCES.reduce((sum, one) => sum + (freed[one] - added[one]) * prices[one], 0);
  const round = (value: number, digits: number): number => Number(value.toFixed(digits));
  return {
    freed: { cpu: round(freed.cpu, 3), memory: round(freed.memory, 3) },
    added: { cpu: round(added.cpu, 3), memory: round(added.memory, 3) },
    ...(perHour !== undefined && { savedPerMonth: round(perHour * HOURS_PER_MONTH, 2), currency: prices?.currency }),
  };
}

/** The totals once every row has reached its goal. */
export function goalTotals(rows: readonly Row[], config: PodScalerConfig): Totals {
  return totalsOf(
    rows.map((row) => ({ ...row, from: row.requested, to: row.goal })),
    config,
  );
}

/** As in "1.5 cores and 12 GiB". */
export function capacityText({ cpu, memory }: Totals["freed"]): string {
  const [cores, gib] = [cpu, memory].map((value) => value.toLocaleString("en", { maximumFractionDigits: 2 }));
  return `${cores} ${cores === "1" ? "core" : "cores"} and ${gib} GiB`;
}

/** Without its sign, as in "1,204.50 USD". */
export function moneyText({ savedPerMonth = 0, currency }: Totals): string {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return [Math.abs(savedPerMonth).toLocaleString("en", digits), currency].filter(Boolean).join(" ");
}

/** As in "4.2%". */
export function percentText(share: number): string {
  return `${Number((100 * share).toFixed(1))}%`;
}
