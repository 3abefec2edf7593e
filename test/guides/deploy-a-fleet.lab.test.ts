import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { ANALYSIS_RUNS, ROLLOUTS } from "../../shared/kubernetes/resources.ts";
import { scratchFile } from "../lab/folders.ts";
import { ref, startKubernetes } from "../lab/kubernetes.ts";
import { lacks } from "../lab/programs.ts";
import { standInCrd } from "../lab/upstream.ts";
import { untilWebhooksAreLoaded } from "../rehearsal/harness/clusters.ts";
import { REHEARSAL, type Rehearsal, startRehearsal } from "../rehearsal/rehearsal.ts";
import { openGuide } from "./guide.ts";

const ARNS = [
  "arn:aws:eks:eu-west-1:111111111111:cluster/staging",
  "arn:aws:eks:eu-west-1:222222222222:cluster/prod",
  "arn:aws:eks:us-east-2:333333333333:cluster/prod",
];
const URL = "https://abc123.execute-api.eu-west-1.amazonaws.com";

const CHECKOUT = {
  ...ref("apps/v1", "Deployment", "shop/checkout"),
  spec: {
    selector: { matchLabels: { app: "checkout" } },
    template: { metadata: { labels: { app: "checkout" } }, spec: { containers: [{ name: "app", image: "checkout" }] } },
  },
};

it.skipIf(lacks(...REHEARSAL))(
  "a fleet goes from init to a green doctor, as its guide shows",
  { timeout: 600_000 },
  async () => {
    let rehearsal: Rehearsal | undefined;
    const servers = await Promise.all(
      ARNS.map(async () => {
        const kube = await startKubernetes({
          namespaces: ["shop"],
          crds: [ANALYSIS_RUNS, ROLLOUTS].map((resource) => standInCrd({ ...resource, status: false })),
          authenticate: (token) => rehearsal?.authenticate(token),
        });
        onTestFinished(() => kube.stop());
        await kube.create(CHECKOUT);
        return kube;
      }),
    );
    const kubeconfig = scratchFile("kubeconfig", {
      "current-context": ARNS[0],
      clusters: servers.map(({ url, ca }, index) => ({
        name: ARNS[index],
        cluster: { server: url, "certificate-authority-data": btoa(ca) },
      })),
      users: servers.map(({ kubeconfig: { token } }, index) => ({ name: ARNS[index], user: { token } })),
      contexts: ARNS.map((name) => ({ name, context: { cluster: name, user: name } })),
    });
    // The address, the credentials and the CA exist only once the stack does.
    const [address, credentials, caFile] = [
      scratchFile("url", ""),
      scratchFile("credentials", ""),
      scratchFile("ca.pem", servers[0]!.ca),
    ];

    async function deploy() {
      const written = readFileSync(join(guide.folder, "podless.yaml"), "utf8");
      guide.shows(written, "defaults:");
      const deployed = (rehearsal = await startRehearsal({
        patience: 20,
        config: parse(written),
        apiServers: (arn) => servers[ARNS.indexOf(arn)],
      }));
      onTestFinished(() => deployed.stop());
      const { accessKeyId, secretAccessKey, sessionToken } = deployed.clientConfig.credentials;
      writeFileSync(
        credentials,
        `[default]\naws_access_key_id=${accessKeyId}\naws_secret_access_key=${secretAccessKey}\naws_session_token=${sessionToken}\n`,
      );
      writeFileSync(address, deployed.url);
      copyFileSync(deployed.caFile, caFile);
      return undefined;
    }

    const guide = openGuide("deploy-a-fleet", {
      env: {
        KUBECONFIG: kubeconfig,
        AWS_REGION: "eu-west-1",
        AWS_SHARED_CREDENTIALS_FILE: credentials,
        NODE_EXTRA_CA_CERTS: caFile,
      },
      replace: { "install --all": `install --all --hook-ca ${caFile}`, [`--url ${URL}`]: `--url "$(cat ${address})"` },
      standIns: { "npx cdk deploy": deploy },
    });
    await guide.follow({ before: "podless doctor" });
    await Promise.all(servers.map(untilWebhooksAreLoaded));
    await rehearsal!.tick();
    await guide.follow();
    expect((await rehearsal!.runCli(["status"])).stdout).toBe(
      "Nothing needs attention in 3 clusters. 0 runs are running.\n",
    );
  },
);
