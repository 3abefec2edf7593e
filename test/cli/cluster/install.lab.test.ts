import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { APPLICATIONS } from "../../../shared/kubernetes/resources.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { ref, startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { lacks } from "../../lab/programs.ts";
import { standInCrd } from "../../lab/upstream.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const ADMISSION = "admissionregistration.k8s.io/v1";
const STAGING = { kubeconfig: { context: "staging" }, namespaces: ["shop"], analysis: {} };
const CHAOS = { groups: [{ karpenter: "default", period: "never" }] };

describe.skipIf(lacks("kubernetes"))("with another cluster as the current context", () => {
  let kube: Kubernetes;
  let prod: HttpServer;
  let env: NodeJS.ProcessEnv;

  beforeAll(async () => {
    prod = await startHttpServer(() => ({ status: 500 }));
    kube = await startKubernetes({
      namespaces: ["shop", "billing", "team-a", "observability", "gitops"],
      crds: [standInCrd({ ...APPLICATIONS, status: false })],
    });
    const kubeconfig = {
      "current-context": "prod",
      clusters: [
        { name: "prod", cluster: { server: prod.url } },
        { name: "staging", cluster: { server: kube.url, "certificate-authority-data": btoa(kube.ca) } },
      ],
      users: [{ name: "admin", user: { token: kube.kubeconfig.token } }],
      contexts: ["prod", "staging"].map((name) => ({ name, context: { cluster: name, user: "admin" } })),
    };
    env = { KUBECONFIG: scratchFile("kubeconfig", kubeconfig) };
  });
  afterAll(() => Promise.all([kube.stop(), prod.stop()]));

  const fileOf = (staging: object, rest = {}) => scratchFile("podless.yaml", { ...rest, clusters: { staging } });
  const podless = (args: string[], staging: object = STAGING, rest = {}) =>
    runCli([...args, "--config", fileOf(staging, rest)], { env });
  const roles = async (instance = "podless") =>
    (await kube.request("GET", `/apis/${RBAC}/roles?labelSelector=podless.dev/instance=${instance}`)).body.items.map(
      ({ metadata }: any) => `${metadata.namespace}/${metadata.name}`,
    );

  async function serve(staging: object, rest = {}) {
    const flags = ["--port", "0", "--data", scratchFolder(), "--config", fileOf(staging, rest)];
    const child = startCli(["serve", ...flags], { env });
    onTestFinished(async () => {
      await child.stop();
    });
    return (await child.printed(/Serving on (\S+)/))[1]!;
  }

  describe("install and uninstall", () => {
    it("say where and what, and with --dry-run change nothing", async () => {
      const { stdout } = await podless(["install", "staging", "--dry-run"]);
      expect(stdout).toMatch(/^Cluster staging \(context staging\)\n {2}create Role shop\/podless:podless:analysis\n/);
      expect([stdout, await roles()]).toEqual([expect.stringContaining("This is a dry run."), []]);
    });

    it("give rights in the namespaces that match and no others, and prune those that no longer do", async () => {
      await kube.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "billing", labels: { team: "pay" } } });
      const wide = { ...STAGING, namespaces: ["team-*", "team=pay"] };
      const namespaces = async () => [...new Set((await roles()).map((name: string) => name.split("/")[0]))];
      expect((await podless(["install", "--all"], wide)).stdout).toContain("team=pay matches billing");
      expect(await namespaces()).toEqual(["billing", "team-a"]);
      expect((await podless(["install", "--all"], wide)).stdout).toContain("Nothing needs to change.");
      expect((await podless(["install", "staging"])).stdout).toContain(
        "delete RoleBinding team-a/podless:podless:analysis",
      );
      expect(await namespaces()).toEqual(["shop"]);
    });

    it("mend a Role that was edited, and change nothing if a namespace is missing", async () => {
      const role = await kube.get(ref(RBAC, "Role", "shop/podless:podless:analysis"));
      const narrowed = role.rules.map((rule: object) => ({ ...rule, resourceNames: ["other"] }));
      await kube.request("PUT", `/apis/${RBAC}/namespaces/shop/roles/${role.metadata.name}`, {
        ...role,
        rules: narrowed,
      });
      const refused = await podless(["install", "staging"], { ...STAGING, namespaces: ["billing", "typo"] });
      expect([refused.code, refused.stderr]).toEqual([
        2,
        expect.stringContaining("these namespaces do not exist: typo"),
      ]);
      expect((await podless(["install", "staging"])).stdout).toMatch(/\n {2}update Role shop\S+\n {2}Changed 1 object/);
      expect((await kube.get(role)).rules).toEqual(role.rules);
    });

    it("spare what another installation uses", async () => {
      const sizing = {
        ...STAGING,
        chaos: CHAOS,
        podScaler: { profile: "ci", prometheus: { address: "http://prometheus.shop:9090" } },
      };
      const bare = { kubeconfig: STAGING.kubeconfig };
      for (const instanceId of ["podless", "green"]) {
        const hooks = ["--url", await serve(bare, { instanceId }), "--hook-url", "https://127.0.0.1:1"];
        expect(await podless(["install", "staging", ...hooks], sizing, { instanceId })).toMatchObject({ code: 0 });
      }
      const greens = await roles("green");
      const { code, stdout } = await podless(["uninstall", "staging"], sizing);
      expect([code, stdout]).toEqual([0, expect.stringContaining("keep PriorityClass high-priority-nonpreempting")]);
      expect([await roles(), await roles("green")]).toEqual([[], greens]);
      const webhooks = await kube.list(ADMISSION, "MutatingWebhookConfiguration");
      expect(webhooks.map(({ metadata }) => metadata.name)).toEqual(["green.pods.podless.dev"]);
      expect(await kube.get(ref("scheduling.k8s.io/v1", "PriorityClass", "high-priority-nonpreempting"))).toBeDefined();
      expect((await kube.get(ref("v1", "Namespace", "podless"))).status.phase).toBe("Active");
    });

    it.each([
      [["uninstall"], STAGING, "name the clusters to remove podless from"],
      [["uninstall", "stagin"], STAGING, 'Did you mean "staging"?'],
      [["uninstall", "staging", "--context", "prod"], STAGING, "--context cannot send this elsewhere"],
      [["uninstall", "staging"], { analysis: {} }, 'does not say where "staging" is'],
    ])("refuse to guess: %j", async (args, staging, message) => {
      expect(await podless(args, staging)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    });

    it("refuse to work without a configuration, and have never called the current context", async () => {
      expect(await runCli(["install", "default"], { env })).toMatchObject({ code: 2 });
      expect(prod.requests).toEqual([]);
    });
  });

  it("status tells of a pause, a lock and a cordon, each with its command, and uninstall waits for the drill", async () => {
    const withChaos = { ...STAGING, chaos: CHAOS };
    const url = await serve(withChaos);
    expect(await runCli(["status", "--url", url])).toMatchObject({
      code: 0,
      stdout: "Nothing needs attention in 1 cluster. 0 runs are running.\n",
    });
    const lease = ref("coordination.k8s.io/v1", "Lease", "podless/chaos");
    const annotations = { "podless.dev/paused": "by ada" };
    await kube.apply({ ...lease, metadata: { ...lease.metadata, annotations }, spec: { holderIdentity: "a-drill#1" } });
    const marked = { name: "a-1", annotations: { "podless.dev/chaos-victim": "an-older-drill#1" } };
    await kube.create({ apiVersion: "v1", kind: "Node", metadata: marked });

    const { code, stdout } = await runCli(["status", "--url", url]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^cordoned +cluster staging\n.*node a-1\n.*podless chaos resume --cluster staging/);
    expect(stdout).toMatch(/^locked +cluster staging\n.*a-drill#1.*\n.*resume --cluster staging --unlock/m);
    expect(stdout).toMatch(/^paused +cluster staging\n.*by ada.*\n.*podless chaos resume/m);
    const refused = await podless(["uninstall", "staging"], withChaos, { instanceId: "green" });
    expect([refused.code, refused.stderr]).toEqual([4, expect.stringContaining("a-drill#1 is under way")]);
  });

  it("init finds what a cluster has, still writes one that is down, and takes nothing away", async () => {
    const service = (name: string, port: number, more = {}, labels = {}) => {
      const [namespace, own] = name.split("/");
      const spec = { ports: [{ port, ...more }], ...(own === "prometheus-operated" && { clusterIP: "None" }) };
      return { apiVersion: "v1", kind: "Service", metadata: { namespace, name: own, labels }, spec };
    };
    const deployment = (name: string) => ({
      ...ref("apps/v1", "Deployment", name),
      spec: {
        selector: { matchLabels: { app: "a" } },
        template: { metadata: { labels: { app: "a" } }, spec: { containers: [{ name: "a", image: "a" }] } },
      },
    });
    await kube.apply([
      service("observability/prometheus-alertmanager", 9093),
      service("observability/prometheus-operated", 9090),
      service("observability/prometheus-server", 80, { targetPort: 9090 }),
      service("gitops/argocd-server", 80, {}, { "app.kubernetes.io/part-of": "argocd" }),
      ...["shop/checkout", "observability/grafana", "kube-system/dns"].map(deployment),
      { apiVersion: "v1", kind: "Node", metadata: { name: "web-1", labels: { "eks.amazonaws.com/nodegroup": "web" } } },
    ]);
    const cwd = scratchFolder();
    const { code, stdout, stderr } = await runCli(["init"], { cwd, env });
    expect([code, stderr]).toEqual([0, expect.stringContaining('Could not look at cluster "prod"')]);
    expect(stdout).toMatch(/staging +kubeconfig +default, shop +Prometheus, Argo CD, 1 node pool/);
    const text = readFileSync(join(cwd, "podless.yaml"), "utf8");
    expect(parse(text).clusters.staging).toMatchObject({
      egress: ["http://prometheus-server.observability:80"],
      stageHealth: { argoCD: { namespace: "gitops" } },
    });
    expect(text).toContain("# chaos: { dryRun: true, groups: [ { eks: web, period: 24h } ] }");
    const test = await runCli(["test", "checkout", "-n", "shop", "--cluster", "staging"], { cwd, env });
    expect(test.stdout + test.stderr).toMatch(/release "?checkout"?.* not found|no (Helm )?release/i);
  });
});
