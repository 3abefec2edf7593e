import * as z from "zod";
import { nameOfGroup, POOL_KINDS, type GroupConfig, type GuardConfig } from "../../shared/config/chaos.ts";
import type { PoolRef, Refusal } from "../../shared/kinds/drill/status.ts";
import { listIfServed } from "../../shared/kubernetes/errors.ts";
import type { ChaosCluster } from "./context.ts";
import { NODE_GROUPS } from "./resources.ts";
import { readPeriod } from "./rules/schedule.ts";

const DEFAULT_PERIOD = "6h";

export interface Group {
  readonly name: string;
  readonly pool: PoolRef;
  /** The period as the user wrote it. */
  readonly period: string;
  readonly guard: readonly GuardConfig[];
  /** The mean time between its drills, or why it has none. */
  readonly schedule: { readonly periodMs: number } | { readonly skipped: Refusal };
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
    return groupOf({ ...entry, guard: [...chaos.guard, ...entry.guard] }, own, own?.mode === "Disabled");
  });
  const unlisted = [...nodeGroups]
    .filter(([name]) => !chaos.groups.some((entry) => entry.deckhouse === name || nameOfGroup(entry) === name))
    .map(([name, own]) => groupOf({ deckhouse: name, guard: chaos.guard }, own, own?.mode !== "DrainAndDelete"));
  return [...listed, ...unlisted];
}

function groupOf(entry: GroupConfig, own: OwnChaos, disabled: boolean): Group {
  const kind = POOL_KINDS.find((candidate) => entry[candidate] !== undefined) ?? "deckhouse";
  const written = entry.period ?? (own?.period || DEFAULT_PERIOD);
  const period = typeof written === "string" ? written : JSON.stringify(written);
  const off = own?.mode
    ? `its spec.chaos.mode is ${own.mode}`
    : 'it has not opted in: list it under "chaos.groups" in podless.yaml';
  return {
    name: nameOfGroup(entry),
    pool: { kind, name: entry[kind] ?? "", managementCluster: entry.managementCluster },
    period,
    guard: entry.guard,
    schedule: disabled ? { skipped: { check: "group", message: off } } : readPeriod(period),
  };
}
