import { namespacesOf } from "../../shared/config/lookup.ts";
import type { Definition } from "../../shared/definition.ts";
import { argoCDOf } from "../../shared/kargo/argo-cd.ts";
import { APPLICATIONS, STAGES } from "../../shared/kargo/resources.ts";
import { stageHealthKind } from "../../shared/kinds/stage-health/kind.ts";
import { followedStages } from "./followed.ts";
import { SUBSCRIPTIONS } from "./interest.ts";

const READ = ["get", "list", "watch"] as const;

export const stageHealthDefinition: Definition = {
  name: "stage-health",
  timeoutSeconds: 60,
  memoryMb: 512,
  reconciles: stageHealthKind,
  enabled: (cluster) => cluster.stageHealth !== undefined,
  records: { write: [SUBSCRIPTIONS] },
  kubernetes(settings) {
    const { cluster, namespaces, refresh } = argoCDOf(settings);
    return [
      // No right to `stages/status`, so `status.health` is beyond its reach.
      { resource: STAGES, verbs: [...READ, "patch"], namespaces: namespacesOf(settings) },
      { resource: APPLICATIONS, verbs: refresh ? [...READ, "patch"] : READ, cluster, namespaces },
    ];
  },
  watches(settings) {
    const { cluster, namespaces } = argoCDOf(settings);
    return [followedStages(settings), { resource: APPLICATIONS, cluster, namespaces, status: true }];
  },
};
