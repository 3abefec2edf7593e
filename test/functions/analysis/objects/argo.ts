import { INSTANCE_LABEL } from "../../../../shared/kinds/analysis-run/spec.ts";
import { standInCrd, upstream } from "../../../lab/upstream.ts";

export const ARGO = "argoproj.io/v1alpha1";

/** For a real API server. */
export const ARGO_CRDS = [
  upstream(
    "argo-rollouts/crds/analysis-run-crd.yaml",
    standInCrd({ apiVersion: ARGO, kind: "AnalysisRun", status: false }),
  ),
  standInCrd({ apiVersion: ARGO, kind: "AnalysisTemplate", status: false }),
  standInCrd({ apiVersion: ARGO, kind: "Rollout", status: true }),
];

export function labelledRun(name: string, spec: object, metadata: object = {}) {
  const labels = { [INSTANCE_LABEL]: "podless" };
  return { apiVersion: ARGO, kind: "AnalysisRun", metadata: { namespace: "shop", name, labels, ...metadata }, spec };
}

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: any) {
  return { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };
}
