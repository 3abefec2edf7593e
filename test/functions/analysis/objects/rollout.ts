import { isDeepStrictEqual } from "node:util";
import { INSTANCE_LABEL } from "../../../../shared/kinds/analysis-run/spec.ts";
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
    const woken = resource === ROLLOUTS && !isDeepStrictEqual(before?.metadata.labels, after?.metadata.labels);
    const handedBack = resource === ANALYSIS_RUNS && after !== undefined && !after.metadata.labels?.[INSTANCE_LABEL];
    if (!woken && !handedBack) return;
    seen.push(cluster.peek(ANALYSIS_RUNS, { namespace: "shop", name: named })?.status?.phase);
  });
  return {
    owned: { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }] },
    /** The phase that the named run's object had, each time that Argo's controller was given cause to look. */
    seen,
    name: (run: string | null) =>
      cluster.edit(ROLLOUTS, metadata, { status: { canary: { currentStepAnalysisRunStatus: run && { name: run } } } }),
  };
}
