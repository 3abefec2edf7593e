// All that cli/ may import from this function.
export { findGroup } from "./checks.ts";
export { connectChaosCluster, type ChaosCluster } from "./context.ts";
export type { GroupTarget } from "./groups.ts";
export { pause, readLease, resume } from "./lock.ts";
export { fetchPlan, fetchWeaknesses, type GroupPlan } from "./plan.ts";
export { connectAws } from "./pools/aws.ts";
export { MACHINE_DEPLOYMENTS, NODE_POOLS } from "./resources.ts";
export { FORECAST_DAYS, formatLocalTime, HORIZON_DAYS } from "./rules/schedule.ts";
export type { Weakness } from "./rules/weaknesses.ts";
