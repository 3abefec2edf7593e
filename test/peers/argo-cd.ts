import { randomUUID } from "node:crypto";
import { APPLICATION_CRD } from "../functions/stage-health/crds.ts";
import { scratchFolder } from "../lab/folders.ts";
import { freePort } from "../lab/ports.ts";
import { programPath } from "../lab/programs.ts";
import { standInCrd } from "../lab/upstream.ts";
import { BUSYBOX, NODE_PROGRAMS, type Cluster } from "../nodes/cluster.ts";
import { startPeer } from "./peer.ts";

const apiVersion = "argoproj.io/v1alpha1";

export const ARGO_CD_CRDS = [APPLICATION_CRD, standInCrd({ apiVersion, kind: "AppProject", status: false })];

/** Argo CD's application controller and repo server, with their Redis. The namespace `argocd` must exist. */
export async function startArgoCD(kube: Cluster) {
  const named = (name: string) => ({ name, namespace: "argocd", labels: { "app.kubernetes.io/part-of": "argocd" } });
  await kube.apply([
    { apiVersion: "v1", kind: "ConfigMap", metadata: named("argocd-cm") },
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: named("argocd-secret"),
      stringData: { "server.secretkey": randomUUID() },
    },
    {
      apiVersion,
      kind: "AppProject",
      metadata: named("default"),
      spec: { sourceRepos: ["*"], destinations: [{ server: "*", namespace: "*" }] },
    },
  ]);

  const [redisPort, repoPort] = [await freePort(), await freePort()];
  const redis = startPeer(kube, await programPath(NODE_PROGRAMS.redis), [
    "--bind",
    "127.0.0.1",
    "--port",
    `${redisPort}`,
  ]);
  await redis.printed(/Ready to accept connections/);

  const argocd = await programPath(NODE_PROGRAMS.argocd);
  const folders = ["SSH_DATA_PATH", "TLS_DATA_PATH", "GPG_DATA_PATH", "GNUPGHOME", "PLUGINSOCKFILEPATH"];
  const component = async (name: string, ...flags: string[]) =>
    startPeer(kube, argocd, [`--redis=127.0.0.1:${redisPort}`, `--metrics-port=${await freePort()}`, ...flags], {
      ARGOCD_BINARY_NAME: name,
      ARGOCD_FAKE_IN_CLUSTER: "true",
      ARGOCD_GPG_ENABLED: "false",
      ...Object.fromEntries(folders.map((folder) => [`ARGOCD_${folder}`, scratchFolder("argocd")])),
    });
  const repoServer = await component(
    "argocd-repo-server",
    "--address=127.0.0.1",
    `--port=${repoPort}`,
    "--disable-tls",
  );
  await repoServer.printed(/is listening on/);
  const controller = await component(
    "argocd-application-controller",
    `--kubeconfig=${kube.kubeconfig.file}`,
    "--namespace=argocd",
    `--repo-server=127.0.0.1:${repoPort}`,
    "--repo-server-plaintext",
  );
  return { controller, stop: () => Promise.all([controller.stop(), repoServer.stop(), redis.stop()]) };
}

/** An Application that deploys the folder `deploy` of a repository to the namespace `shop`. */
export function applicationOf(name: string, source: object, syncPolicy?: object) {
  return {
    apiVersion,
    kind: "Application",
    metadata: { name, namespace: "argocd" },
    spec: {
      project: "default",
      destination: { server: "https://kubernetes.default.svc", namespace: "shop" },
      source: { path: "deploy", targetRevision: "main", ...source },
      syncPolicy,
    },
  };
}

/**
 * A Deployment at some version. The container of a broken one exits at once, and has a readiness probe, without which
 * Kubernetes itself may count it as available for a moment.
 */
export function deploymentOf(name: string, version: string, { broken = false, replicas = 1 } = {}) {
  const process = broken ? { command: ["false"], readinessProbe: { tcpSocket: { port: 80 } } } : {};
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace: "shop" },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name, version } },
        spec: { terminationGracePeriodSeconds: 0, containers: [{ name: "main", image: BUSYBOX, ...process }] },
      },
    },
  };
}
