import { randomUUID } from "node:crypto";
import { parseAllDocuments } from "yaml";
import type { Outcome } from "../../lab/child.ts";
import { runCli } from "../../lab/cli.ts";
import { eventually } from "../../lab/eventually.ts";
import { writeKubeconfig } from "../../lab/kubeconfig.ts";
import { type Kubernetes, ref } from "../../lab/kubernetes.ts";
import type { Deployment } from "./deploy.ts";
import type { Operator } from "./operator.ts";

/** Applies the RBAC that `podless manifests` prints. Gives a kubeconfig for its ServiceAccount, if any. */
export async function applyRbac(kube: Kubernetes, cluster: string, configFile: string): Promise<string | undefined> {
  const args = ["manifests", cluster, "--only", "rbac", "--config", configFile];
  const objects = printedBy(await runCli(args, { env: { KUBECONFIG: kube.kubeconfig.file } }));
  await kube.apply(objects);
  const account = objects.find(({ kind }) => kind === "ServiceAccount")?.metadata;
  if (!account) return undefined;
  const path = `/api/v1/namespaces/${account.namespace}/serviceaccounts/${account.name}/token`;
  const { token } = (await kube.request("POST", path, { spec: { expirationSeconds: 86_400 } })).body.status;
  return writeKubeconfig(kube.url, kube.ca, { token }).text;
}

/** Applies the webhooks that `podless manifests` prints for the rehearsal's API. */
export async function applyWebhooks(
  kube: Kubernetes,
  deployment: Deployment,
  operator: Operator,
  cluster: string,
  configFile: string,
) {
  const flags = ["--only", "webhooks", "--hook-ca", deployment.certificate.caFile, "--config", configFile];
  await kube.apply(printedBy(await operator.runCli(["manifests", cluster, ...flags])));
  await untilWebhooksAreLoaded(kube);
}

export async function untilWebhooksAreLoaded(kube: Kubernetes) {
  for (const kind of ["Validating", "Mutating"]) await untilLoaded(kube, kind);
}

/** The API server loads webhooks by a watch, in order. So once it calls one that was made later, it has them all. */
async function untilLoaded(kube: Kubernetes, kind: string) {
  const name = `${randomUUID()}.podless.dev`;
  const probe = ref("admissionregistration.k8s.io/v1", `${kind}WebhookConfiguration`, name);
  const webhook = {
    name,
    // The API server answers there, but not as a webhook.
    clientConfig: { url: `${kube.url}/probe` },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
    objectSelector: { matchLabels: { probe: name } },
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  await kube.apply({ ...probe, webhooks: [webhook] });
  await eventually(async () => {
    const path = "/api/v1/namespaces/default/configmaps?dryRun=All";
    const { body } = await kube.request("POST", path, { metadata: { name: "probe", labels: { probe: name } } });
    return String(body.message).includes(name);
  });
  await kube.delete(probe);
}

/** Each call gives what RBAC has refused since the last. */
export function refusals(kube: Kubernetes): () => Promise<string[]> {
  let seen = 0;
  return async () => {
    const fresh = (await kube.calls({ forbiddenByRbac: true })).slice(seen);
    seen += fresh.length;
    return fresh.map(({ user, verb, uri }) => `RBAC does not let ${user} ${verb} ${uri}`);
  };
}

function printedBy({ code, stdout, stderr }: Outcome): any[] {
  if (code !== 0) throw new Error(`podless manifests ended with exit code ${code}: ${stderr}`);
  return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
}
