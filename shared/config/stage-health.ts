import * as z from "zod";
import { dnsLabel } from "./names.ts";

const argoCD = z.strictObject({
  cluster: dnsLabel.optional().describe("The configured cluster that Argo CD runs in. By default this one."),
  namespace: dnsLabel.optional().describe('Where an Application is, unless a Stage says. By default "argocd".'),
  applicationNamespaces: z
    .array(z.union([z.literal("*"), dnsLabel]))
    .optional()
    .describe("Where else Applications may be. By default this cluster's namespaces, if Argo CD runs in it."),
  refresh: z.boolean().optional().describe("Asks Argo CD to refresh an Application whose health predates its sync."),
});

export const stageHealthConfig = z
  .strictObject({ argoCD: argoCD.optional() })
  .describe("Judges Kargo Stages and Argo CD Applications.");

type Clusters = Readonly<Record<string, { readonly stageHealth?: z.output<typeof stageHealthConfig> }>>;

/** A check on the whole configuration, since it compares one cluster's keys with the list of clusters. */
export function checkArgoClusters({ value, issues }: z.core.ParsePayload<{ clusters: Clusters }>): void {
  for (const [name, { stageHealth }] of Object.entries(value.clusters)) {
    const home = stageHealth?.argoCD?.cluster;
    if (home === undefined || Object.hasOwn(value.clusters, home)) continue;
    const path = ["clusters", name, "stageHealth", "argoCD", "cluster"];
    issues.push({ code: "custom", path, message: `no cluster "${home}" is configured`, input: home });
  }
}
