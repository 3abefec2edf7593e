import { Cron } from "croner";
import * as z from "zod";
import { amountOf } from "../../../shared/base/quantity.ts";
import { parseDuration, type Instant } from "../../../shared/base/time.ts";
import type { PoolRef } from "../../../shared/kinds/drill/status.ts";
import { conditionsSchema, findCondition } from "../../../shared/kubernetes/objects.ts";
import type { ChaosCluster } from "../context.ts";
import { NODE_CLAIMS, NODE_POOLS } from "../resources.ts";
import { DO_NOT_DISRUPT } from "../rules/nodes.ts";
import type { Machine, Pool } from "./pool.ts";

const budgetSchema = z.object({
  nodes: z.string(),
  schedule: z.string().optional(),
  duration: z.string().optional(),
  reasons: z.array(z.string()).optional(),
});

const quantities = z.record(z.string(), z.coerce.string()).default({});

const nodePoolSchema = z.object({
  spec: z.object({
    replicas: z.number().optional(),
    limits: quantities,
    disruption: z.object({ budgets: z.array(budgetSchema).default([]) }).prefault({}),
  }),
  status: z.object({ conditions: conditionsSchema, resources: quantities }).optional(),
});

const claimSchema = z.object({
  status: z
    .object({
      nodeName: z.string().optional(),
      providerID: z.string().optional(),
      conditions: conditionsSchema,
      capacity: quantities,
    })
    .optional(),
});

/** A Karpenter NodePool. Unless it is static it has no fixed size, and may recover without adding a node. */
export function karpenterPool({ name }: PoolRef, { cluster, context }: ChaosCluster): Pool {
  const labelSelector = `karpenter.sh/nodepool=${name}`;
  return {
    nodeSelector: labelSelector,

    async inspect() {
      const machines: Machine[] = [];
      const problems: string[] = [];
      const capacities: Quantities[] = [];
      for await (const claim of cluster.list(NODE_CLAIMS, { labelSelector })) {
        const { metadata } = claim;
        const { nodeName, providerID, conditions, capacity } = claimSchema.parse(claim).status ?? {};
        capacities.push({ ...capacity, nodes: "1" });
        const leaving = metadata.deletionTimestamp !== undefined;
        const lacking = ["Launched", "Registered", "Initialized"].find((type) => !findCondition(conditions, type));
        if (leaving || lacking)
          problems.push(`NodeClaim ${metadata.name} is ${leaving ? "being deleted" : `not ${lacking ?? ""}`}`);
        const protection =
          metadata.annotations?.[DO_NOT_DISRUPT] === "true" ? `is marked ${DO_NOT_DISRUPT}` : undefined;
        const node = { name: nodeName, providerId: providerID };
        machines.push({ name: metadata.name, uid: metadata.uid, node, leaving, protection });
      }
      const object = await cluster.get(NODE_POOLS, { name });
      if (!object) return { machines, problems: [`there is no NodePool ${name}`], freezes: [] };
      const { spec, status } = nodePoolSchema.parse(object);
      if (!findCondition(status?.conditions, "Ready")) problems.unshift(`NodePool ${name} is not Ready`);
      const freezes = spec.disruption.budgets
        .filter((budget) => forbidsDrills(budget, context.now()))
        .map(({ schedule, duration = "" }) => {
          const when = schedule === undefined ? "" : ` for ${duration} from "${schedule}"`;
          return `a disruption budget of NodePool ${name} allows no node${when}`;
        });
      const usage = { nodes: String(machines.length), ...status?.resources };
      const shortages = [
        ...(findCondition(status?.conditions, "NodeRegistrationHealthy", "False")
          ? [`NodePool ${name} has NodeRegistrationHealthy=False`]
          : []),
        ...reachedLimits(spec.limits, usage, capacities).map((limit) => `NodePool ${name} is at its limit of ${limit}`),
      ];
      return { size: spec.replicas ?? machines.length, machines, problems, freezes, shortages };
    },
  };
}

type Quantities = Readonly<Record<string, string>>;

/** The limits that leave no room for one more node, even one like the pool's smallest. */
function reachedLimits(limits: Quantities, usage: Quantities, capacities: readonly Quantities[]): string[] {
  return Object.entries(limits).flatMap(([resource, limit]) => {
    const used = amountOf(usage[resource] ?? "0");
    const room = amountOf(limit) - used;
    const fits = capacities.some((capacity) => amountOf(capacity[resource] ?? "0") <= room);
    return used > 0n && (room <= 0n || !fits) ? `${limit} ${resource}` : [];
  });
}

/**
 * Deleting a NodeClaim bypasses the budgets, so we apply them. Nothing else is being disrupted in a whole pool, and
 * Karpenter rounds a percentage up, so only zero forbids. Of its reasons, drift is the one that replaces a busy node.
 */
function forbidsDrills({ nodes, schedule, duration, reasons }: z.output<typeof budgetSchema>, now: Instant): boolean {
  if (Number.parseInt(nodes) > 0 || (reasons?.length && !reasons.includes("Drifted"))) return false;
  if (schedule === undefined || duration === undefined) return true;
  try {
    const cron = new Cron(forCroner(schedule), { utcOffset: 0 });
    return (cron.nextRun(new Date(now - parseDuration(duration)))?.getTime() ?? Infinity) <= now;
  } catch {
    // A freeze that cannot be read may well be in force.
    return true;
  }
}

/** The least and the greatest value of each of a cron's five fields. */
// prettier-ignore
const FIELD_RANGES = [[0, 59], [0, 23], [1, 31], [1, 12], [0, 6]] as const;

/** Karpenter's cron library reads `5/15` as "from 5 on", `?` as `*`, and a step of any size. Croner does not. */
function forCroner(schedule: string): string {
  if (schedule.startsWith("@")) return schedule.replace("@midnight", "@daily");
  const fields = schedule.replaceAll("?", "*").trim().split(/\s+/);
  const rewritten = fields.map((field, index) => {
    const [least, greatest] = FIELD_RANGES[index] ?? [0, 0];
    return field.replace(/([^,/-]+)(-[^,/]+)?\/(\d+)/g, (_, from: string, to: string | undefined, step: string) => {
      if (from === "*" && Number(step) === 1) return "*";
      const start = from === "*" ? String(least) : from;
      return Number(step) > greatest - least ? start : `${start}${to ?? `-${greatest}`}/${step}`;
    });
  });
  return rewritten.join(" ");
}
