import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { loopbackCertificate } from "../lab/certificates.ts";
import { scratchFolder } from "../lab/folders.ts";
import { startHttpServer } from "../lab/http-server.ts";
import { freePort } from "../lab/ports.ts";
import type { Cluster } from "../nodes/cluster.ts";
import { peerPath, startPeer } from "./peer.ts";

const CHART_VALUES = ["api", "externalWebhooksServer", "garbageCollector"].map((part) => `--set=${part}.enabled=false`);

/** Kargo's controller and webhook server, with the settings and the webhooks of its chart. */
export async function startKargo(kube: Cluster, settings: NodeJS.ProcessEnv = {}) {
  const chart = await kube.helm(["template", "kargo", peerPath("charts/kargo"), "--namespace=kargo", ...CHART_VALUES]);
  if (chart.code !== 0) throw new Error(chart.stderr);
  const objects = parseAllDocuments(chart.stdout).flatMap((document) => document.toJS() ?? []);
  await kube.apply(objects.filter(({ kind }) => kind === "Namespace"));

  // Kargo asks Google's metadata server for a project when it starts, at a link-local address unless told otherwise.
  const metadataServer = await startHttpServer(() => ({ body: "lab" }));
  const role = (name: string, configMap: string, env: NodeJS.ProcessEnv) =>
    startPeer(kube, "kargo", [name], {
      ...objects.find(({ kind, metadata }) => kind === "ConfigMap" && metadata.name === configMap).data,
      GCE_METADATA_HOST: `127.0.0.1:${metadataServer.port}`,
      ...env,
    });

  const [{ cert, key, caBundle }, port] = await Promise.all([loopbackCertificate(), freePort()]);
  const temporary = scratchFolder("kargo");
  const certificates = join(temporary, "k8s-webhook-server/serving-certs");
  mkdirSync(certificates, { recursive: true });
  writeFileSync(join(certificates, "tls.crt"), cert);
  writeFileSync(join(certificates, "tls.key"), key);
  const webhookServer = role("kubernetes-webhooks-server", "kargo-webhooks-server", {
    TMPDIR: temporary,
    WEBHOOK_SERVER_PORT: `${port}`,
    CONTROLPLANE_USER_REGEX: "^admin$",
  });
  const webhooks = objects.filter(({ kind }) => kind.endsWith("WebhookConfiguration"));
  for (const webhook of webhooks.flatMap((configuration) => configuration.webhooks))
    webhook.clientConfig = { url: `https://127.0.0.1:${port}${webhook.clientConfig.service.path}`, caBundle };
  await webhookServer.printed(/Serving webhook server/);
  await kube.apply(webhooks);

  const controller = role("controller", "kargo-controller", { ARGOCD_KUBECONFIG: kube.kubeconfig.file, ...settings });
  return {
    controller,
    async stop() {
      for (const configuration of webhooks) await kube.delete(configuration);
      await Promise.all([controller.stop(), webhookServer.stop(), metadataServer.stop()]);
    },
  };
}
