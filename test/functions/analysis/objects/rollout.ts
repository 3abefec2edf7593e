import { isDeepStrictEqual } from "node:util";
import { ANALYSIS_RUNS, ROLLOUTS } from "../../../../shared/kubernetes/resources.ts";
import type { FakeCluster } from "../../../simulation/fake-cluster.ts";

/** A Rollout whose status names one run, and the metadata that its runs have. */
export function putRollout(cluster: FakeCluster, named: string, spec: object = {}) {
  const status = { canary: { currentStepAnalysisRunStatus: { name: named } } };
  const { apiVersion, kind, metadata } = cluster.put(ROLLOUTS, {
    metadata: { namespace: "shop", name: "checkout" },
    spec,
    status,
  });
  const seen: string[] = [];
  cluster.observers.push(({ resource, before, after }) => {
    if (resource !== ROLLOUTS || isDeepStrictEqual(before?.metadata.annotations, after?.metadata.annotations)) return;
    seen.push(cluster.peek(ANALYSIS_RUNS, { namespace: "shop", name: named })?.status?.phase);
  });
  return {
    owned: { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }] },
    /** The phase that the named run's object had, each time that the Rollout was changed by podless. */
    seen,
    name: (run: string | null) =>
      cluster.edit(ROLLOUTS, metadata, { status: { canary: { currentStepAnalysisRunStatus: run && { name: run } } } }),
  };
}
