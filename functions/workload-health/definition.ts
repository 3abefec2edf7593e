import { namespacesOf } from "../../shared/config/lookup.ts";
import type { Definition } from "../../shared/engine/definition.ts";
import { workloadHealthKind } from "../../shared/kinds/workload-health/kind.ts";
import { EVENTS, PODS } from "../../shared/kubernetes/resources.ts";
import { workloadReadRights } from "../../shared/workloads/access.ts";

export const workloadHealthDefinition: Definition = {
  name: "workload-health",
  timeoutSeconds: 60,
  memoryMb: 1024,
  reconciles: workloadHealthKind,
  enabled: (cluster) => cluster.workloadHealth !== undefined,
  kubernetes(cluster) {
    const namespaces = namespacesOf(cluster);
    return [
      ...workloadReadRights(cluster),
      { resource: PODS, verbs: ["list"], namespaces },
      { resource: PODS, subresource: "log", verbs: ["get"], namespaces },
      { resource: EVENTS, verbs: ["list"], namespaces },
    ];
  },
};
