import { Cron } from "croner";
import * as z from "zod";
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

const nodePoolSchema = z.object({
  spec: z.object({
    replicas: z.number().optional(),
    disruption: z.object({ budgets: z.array(budgetSchema).default([]) }).prefault({}),
  }),
  status: z.object({ conditions: conditionsSchema }).optional(),
});

const claimSchema = z.object({
  status: z
    .object({ nodeName: z.string().optional(), providerID: z.string().optional(), conditions: conditionsSchema })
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
      for await (const claim of cluster.list(NODE_CLAIMS, { labelSelector })) {
        const { metadata } = claim;
        const { nodeName, providerID, conditions } = claimSchema.parse(claim).status ?? {};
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
      return { size: spec.replicas ?? machines.length, machines, problems, freezes };
    },
  };
}

/**
 * Deleting a NodeClaim bypasses the budgets, so we apply them. Nothing else is being disrupted in a whole pool, and
 * Karpenter rounds a percentage up, so only zero forbids. Of its reasons, drift is the one that replaces a busy node.
 */
function forbidsDrills({ nodes, schedule, duration, reasons }: z.output<typeof budgetSchema>, now: Instant): boolean {
  if (Number.parseInt(nodes) > 0 || (reasons?.length && !reasons.includes("Drifted"))) return false;
  if (schedule === undefined || duration === undefined) return true;
  try {
    const cron = new Cron(schedule.replace("@midnight", "@daily"), { utcOffset: 0 });
    return (cron.nextRun(new Date(now - parseDuration(duration)))?.getTime() ?? Infinity) <= now;
  } catch {
    // A freeze that cannot be read may well be in force.
    return true;
  }
}
