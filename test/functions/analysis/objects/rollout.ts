import { ROLLOUTS } from "../../../../shared/cluster/resources.ts";
import type { FakeCluster } from "../../../simulation/fake-cluster.ts";

/** A Rollout whose status names one run, and the metadata that its runs have. */
export function putRollout(cluster: FakeCluster, named: string, spec: object = {}) {
  const status = { canary: { currentStepAnalysisRunStatus: { name: named } } };
  const { apiVersion, kind, metadata } = cluster.put(ROLLOUTS, {
    metadata: { namespace: "shop", name: "checkout" },
    spec,
    status,
  });
  return {
    owned: { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }] },
    wake: () => cluster.peek(ROLLOUTS, metadata).metadata.annotations?.["podless.dev/analysis"],
    name: (run: string | null) =>
      cluster.edit(ROLLOUTS, metadata, { status: { canary: { currentStepAnalysisRunStatus: run && { name: run } } } }),
  };
}
