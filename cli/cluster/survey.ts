// What `podless init` finds in a cluster. It only reads, and passes over what the user may not list.

import * as z from "zod";
import { NODE_POOLS } from "../../functions/chaos/index.ts";
import { OWN_NAMESPACE } from "../../shared/config/names.ts";
import type { Cluster, KubernetesObject, Resource, Selection } from "../../shared/kubernetes/cluster.ts";
import { isClusterError } from "../../shared/kubernetes/errors.ts";
import * as types from "../../shared/kubernetes/resources.ts";

const PEERS = {
  "Argo Rollouts": types.ROLLOUTS,
  "Argo CD": types.APPLICATIONS,
  Kargo: types.STAGES,
  Flux: types.HELM_RELEASES,
};

/** A namespace has releases to check if it has one of these. */
const WORKLOADS = [types.DEPLOYMENTS, types.STATEFUL_SETS, types.ROLLOUTS, types.STAGES];
/** podless may read the Secrets of a namespace that it works in, so the platform's own are listed only on purpose. */
const PLATFORM =
  /^(kube-|amazon-|aws-)|-system$|^(argocd|argo-cd|argo-rollouts|kargo|karpenter|cert-manager|external-dns|external-secrets|ingress-nginx|kyverno|monitoring|vault)$/;

export interface Survey {
  readonly namespaces: readonly string[];
  /** Its address inside the cluster. */
  readonly prometheus?: string;
  /** As groups of `chaos`, such as `{ karpenter: "default" }`. */
  readonly pools: readonly Readonly<Record<string, string>>[];
  readonly peers: readonly string[];
  readonly argoCDNamespace?: string;
}

export async function survey(cluster: Cluster): Promise<Survey> {
  async function list(resource: Resource, selection: Selection = { metadataOnly: true }): Promise<KubernetesObject[]> {
    const found = [];
    try {
      for await (const object of cluster.list(resource, selection)) found.push(object);
    } catch (error) {
      if (!isClusterError(error, "Forbidden", "NotServed")) throw error;
    }
    return found;
  }

  const services = await list(types.SERVICES, {});
  const [workloads, nodePools, nodes, served] = await Promise.all([
    Promise.all(WORKLOADS.map((resource) => list(resource))),
    list(NODE_POOLS),
    list(types.NODES),
    Promise.all(Object.values(PEERS).map(({ apiVersion, kind }) => cluster.resource(apiVersion, kind))),
  ]);
  const prometheus = prometheusAmong(services);
  const argoCD = services.find(({ metadata }) => metadata.labels?.["app.kubernetes.io/part-of"] === "argocd");
  const platform = [OWN_NAMESPACE, prometheus?.namespace, argoCD?.metadata.namespace];
  const namespaces = distinct(workloads.flat().map(({ metadata }) => metadata.namespace));
  const nodeGroups = distinct(nodes.map(({ metadata }) => metadata.labels?.["eks.amazonaws.com/nodegroup"]));
  return {
    namespaces: namespaces.filter((name) => !PLATFORM.test(name) && !platform.includes(name)),
    prometheus: prometheus?.url,
    pools: [...nodePools.map(({ metadata }) => ({ karpenter: metadata.name })), ...nodeGroups.map((eks) => ({ eks }))],
    peers: Object.keys(PEERS).filter((_, index) => served[index]),
    argoCDNamespace: argoCD?.metadata.namespace,
  };
}

function distinct(names: readonly (string | undefined)[]): string[] {
  return [...new Set(names.filter((name) => name !== undefined))].sort();
}

const serviceSpec = z.object({
  type: z.string().optional(),
  clusterIP: z.string().optional(),
  ports: z.array(z.object({ port: z.number(), targetPort: z.unknown().optional() })).default([]),
});

/** Charts name a dozen Services after Prometheus. The server is the one that leads to port 9090. */
function prometheusAmong(services: readonly KubernetesObject[]): { namespace: string; url: string } | undefined {
  const candidates = services.flatMap(({ metadata: { name, namespace = "" }, spec }) => {
    const { type, clusterIP, ports = [] } = serviceSpec.safeParse(spec).data ?? {};
    const web = ports.find(({ port, targetPort }) => port === 9090 || targetPort === 9090);
    if (
      !web ||
      type === "ExternalName" ||
      !/prom/.test(name) ||
      /exporter|alertmanager|adapter|pushgateway|operator$/.test(name)
    )
      return [];
    return { namespace, url: `http://${name}.${namespace}:${web.port}`, isHeadless: clusterIP === "None" };
  });
  return candidates.find(({ isHeadless }) => !isHeadless) ?? candidates[0];
}
