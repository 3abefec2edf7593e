import type { PoolKind } from "../../../shared/config/chaos.ts";
import type { PoolRef } from "../../../shared/kinds/drill/status.ts";
import type { ChaosCluster } from "../context.ts";
import { autoScalingPool } from "./auto-scaling.ts";
import { clusterApiPool } from "./cluster-api.ts";
import { deckhousePool } from "./deckhouse.ts";
import { karpenterPool } from "./karpenter.ts";
import type { Pool } from "./pool.ts";

const POOLS: Readonly<Record<PoolKind, (ref: PoolRef, target: ChaosCluster) => Pool>> = {
  deckhouse: deckhousePool,
  eks: autoScalingPool,
  autoScalingGroup: autoScalingPool,
  karpenter: karpenterPool,
  clusterApi: clusterApiPool,
};

export function poolOf(ref: PoolRef, target: ChaosCluster): Pool {
  return POOLS[ref.kind](ref, target);
}
