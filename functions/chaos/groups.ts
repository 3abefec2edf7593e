import * as z from "zod";
import {
  nameOfGroup,
  parseDrillWorkload,
  poolKindOf,
  type GroupConfig,
  type GuardConfig,
  type NodeSelect,
} from "../../shared/config/chaos.ts";
import type { PoolRef, Refusal } from "../../shared/kinds/drill/status.ts";
import { listIfServed } from "../../shared/kubernetes/errors.ts";
import { workloadText } from "../../shared/kubernetes/workloads.ts";
import type { ChaosCluster } from "./context.ts";
import { NODE_GROUPS } from "./resources.ts";
import { readPeriod, type Schedule } from "./rules/schedule.ts";

const DEFAULT_PERIOD = "6h";
const DEFAULT_HOLD = "10m";

export interface Group {
  readonly name: string;
  readonly target: GroupTarget;
  /** The period or the cron, as the user wrote it. */
  readonly period: string;
  readonly guard: readonly GuardConfig[];
  /** When its drills come up, or why it has none. */
  readonly schedule: Schedule | { readonly skipped: Refusal };
}

/** What a group's drills do, and to what. */
export type GroupTarget = PoolTarget | PodsTarget | ZoneTarget;

export interface PoolTarget {
  readonly fault: "drain" | "terminate";
  readonly pool: PoolRef;
  readonly select?: NodeSelect;
  readonly notice?: string;
}

export interface PodsTarget {
  readonly fault: "pods";
  /** As `NAMESPACE/TYPE/NAME`, with the type in full. */
  readonly workload: string;
  /** A number, or a share such as "30%". */
  readonly count: number | string;
  readonly graceful: boolean;
}

export interface ZoneTarget {
  readonly fault: "zone";
  readonly zone: string;
  readonly hold: string;
}

const ownChaos = z.object({
  chaos: z.object({ mode: z.string().optional(), period: z.unknown().optional() }).optional(),
});
type OwnChaos = z.output<typeof ownChaos>["chaos"];

/** The groups that the configuration lists, then Deckhouse's other NodeGroups. It reads no Node. */
export async function fetchGroups({ cluster, chaos }: ChaosCluster): Promise<Group[]> {
  const nodeGroups = new Map<string, OwnChaos>();
  if (chaos.deckhouse) {
    for await (const { metadata, spec } of listIfServed(cluster.list(NODE_GROUPS)))
      nodeGroups.set(metadata.name, ownChaos.safeParse(spec).data?.chaos);
  }
  const listed = chaos.groups.map((entry) => {
    const own = entry.deckhouse === undefined ? undefined : nodeGroups.get(entry.deckhouse);
    const timeZone = entry.timeZone ?? chaos.timeZone;
    return groupOf({ ...entry, timeZone, guard: [...chaos.guard, ...entry.guard] }, own, own?.mode === "Disabled");
  });
  const unlisted = [...nodeGroups]
    .filter(([name]) => !chaos.groups.some((entry) => entry.deckhouse === name || nameOfGroup(entry) === name))
    .map(([name, own]) => groupOf({ deckhouse: name, guard: chaos.guard }, own, own?.mode !== "DrainAndDelete"));
  return [...listed, ...unlisted];
}

function groupOf(entry: GroupConfig, own: OwnChaos, disabled: boolean): Group {
  const { schedule: text, timeZone = "UTC" } = entry;
  const written = text ?? entry.period ?? (own?.period || DEFAULT_PERIOD);
  const period = typeof written === "string" ? written : JSON.stringify(written);
  const off = own?.mode
    ? `its spec.chaos.mode is ${own.mode}`
    : 'it has not opted in: list it under "chaos.groups" in podless.yaml';
  const schedule = text === undefined ? readPeriod(period) : { cron: { text, timeZone } };
  return {
    name: nameOfGroup(entry),
    target: targetOf(entry),
    period,
    guard: entry.guard,
    schedule: disabled ? { skipped: { check: "group", message: off } } : schedule,
  };
}

function targetOf(entry: GroupConfig): GroupTarget {
  const { pods, count = 1, graceful = true, zone, hold = DEFAULT_HOLD, fault = "drain", select, notice } = entry;
  if (zone !== undefined) return { fault: "zone", zone, hold };
  if (pods !== undefined) {
    const workload = parseDrillWorkload(pods);
    return { fault: "pods", workload: `${workload.namespace}/${workloadText(workload)}`, count, graceful };
  }
  const kind = poolKindOf(entry) ?? "deckhouse";
  return { fault, pool: { kind, name: entry[kind] ?? "", managementCluster: entry.managementCluster }, select, notice };
}
