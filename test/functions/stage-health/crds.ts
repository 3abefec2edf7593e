import { APPLICATIONS, STAGES } from "../../../shared/kubernetes/resources.ts";
import { standInCrd, upstream } from "../../lab/upstream.ts";

export const APPLICATION_CRD = upstream(
  "argo-cd/applications.crd.yaml",
  standInCrd({ ...APPLICATIONS, status: false }),
);
export const STAGE_CRD = upstream("kargo/stages.crd.yaml", standInCrd({ ...STAGES, status: true }));
export const LEGACY_STAGE_CRD = upstream("kargo/stages-v0.5.2.crd.yaml", standInCrd({ ...STAGES, status: true }));
