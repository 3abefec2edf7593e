import type { PodScalerConfig } from "../../../shared/config/pod-scaler.ts";
import type { Fit } from "../../../shared/right-sizing/fit.ts";
import { wasteOf, type Row } from "../../../shared/right-sizing/rows.ts";
import type { Query } from "../address.ts";

/** A container's rows, the worse one first. */
export interface ContainerRows {
  readonly id: string;
  readonly rows: [Row, ...Row[]];
}

const fitIs =
  (...fits: Fit[]) =>
  ({ fit }: Row): boolean =>
    fits.includes(fit);

/** By the value of the parameter `show`. */
export const FILTERS = new Map<string, { label: string; keeps: (row: Row) => boolean }>([
  ["", { label: "All", keeps: () => true }],
  ["low", { label: "Too low", keeps: fitIs("starved", "under") }],
  ["high", { label: "Too high", keeps: fitIs("over") }],
  ["unset", { label: "No request", keeps: fitIs("unset") }],
  ["trouble", { label: "OOM-killed or throttled", keeps: (row) => Boolean(row.oomKilled ?? row.throttled) }],
  ["unknown", { label: "Too little data", keeps: fitIs("unknown") }],
]);

type Measure = (rows: ContainerRows["rows"], settings: PodScalerConfig) => number | string;

/** By the value of the parameter `sort`. The lowest measure comes first, and ties keep the order of what matters. */
export const ORDERS = new Map<string, { label: string; measure: Measure }>([
  ["", { label: "Worst first", measure: () => 0 }],
  [
    "waste",
    { label: "Most to free", measure: (rows, config) => -rows.reduce((sum, row) => sum + wasteOf(row, config), 0) },
  ],
  ["overrun", { label: "Most overrun", measure: (rows) => -Math.max(...rows.map(({ overrun = 0 }) => overrun)) }],
  ["name", { label: "Name", measure: ([{ name, namespace, container }]) => `${name} ${namespace} ${container}` }],
]);

/** The containers that the page's address asks for. Each word of the search must be in one of their names. */
export function chosenContainers(rows: readonly Row[], query: Query, settings: PodScalerConfig): ContainerRows[] {
  const containers = new Map<string, ContainerRows>();
  for (const row of rows) {
    const id = [row.namespace, row.kind, row.name, row.container].join("/");
    const known = containers.get(id);
    if (known) known.rows.push(row);
    else containers.set(id, { id, rows: [row] });
  }
  const words = (query.search ?? "").toLowerCase().split(/\s+/);
  const [filter, order] = [FILTERS.get(query.show ?? ""), ORDERS.get(query.sort ?? "")];
  return [...containers.values()]
    .filter(({ id }) => words.every((word) => id.toLowerCase().includes(word)))
    .filter((container) => !filter || container.rows.some(filter.keeps))
    .map((container) => ({ container, measure: order?.measure(container.rows, settings) ?? 0 }))
    .sort((a, b) => Number(a.measure > b.measure) - Number(a.measure < b.measure))
    .map(({ container }) => container);
}
