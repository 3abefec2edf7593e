import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { connectLocal } from "../../../cli/cluster/connect.ts";
import { manifestsFor } from "../../../cli/cluster/manifests/manifests.ts";
import { watchClusters } from "../../../cli/cluster/watch.ts";
import { ingestEndpoints } from "../../../functions/ingest/endpoints.ts";
import type { Resource } from "../../../shared/kubernetes/cluster.ts";
import { connectDeployed } from "../../../shared/lambda/cluster-access.ts";
import { hookTokens } from "../../../shared/server/hook-token.ts";
import { ANALYSIS_RUNS, SECRETS } from "../../../shared/kubernetes/resources.ts";
import type { Definition } from "../../../shared/engine/definition.ts";
import type { Changed } from "../../../shared/engine/messages.ts";
import { dispatch } from "../../../shared/server/endpoints.ts";
import { loopbackCertificate } from "../../lab/certificates.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { eventually } from "../../lab/eventually.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { writeKubeconfig } from "../../lab/kubeconfig.ts";
import { ref, startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { freePort } from "../../lab/ports.ts";
import { lacks } from "../../lab/programs.ts";
import { standInCrd } from "../../lab/upstream.ts";
import { verifyEksToken } from "../../shared/kubernetes/eks-authenticator.ts";
import { ROLE_KEYS, startFakeAws, type FakeAws } from "../../shared/kubernetes/fake-aws.ts";
import { clientFor, NEVER, prodConfig, recordingLog } from "../../shared/kubernetes/local.ts";

const GROUP = "podless:podless:analysis";
const RBAC = "rbac.authorization.k8s.io/v1";
const PROD = { kubeconfig: { secret: "prod", context: "lab" }, namespaces: ["shop", "billing"], analysis: {} };
const WIDGETS: Resource = { apiVersion: "example.dev/v1", kind: "Widget", plural: "widgets", namespaced: true };
const OPTED_IN = { "podless.dev/enabled": "true" };

const UNLISTED_RUN = {
  apiVersion: ANALYSIS_RUNS.apiVersion,
  kind: ANALYSIS_RUNS.kind,
  metadata: {
    namespace: "other",
    name: "canary",
    labels: { "argo-rollouts.argoproj.io/controller-instance-id": "podless" },
  },
};

const watcher: Definition = {
  name: "watcher",
  timeoutSeconds: 60,
  memoryMb: 128,
  enabled: () => true,
  kubernetes: () => [{ resource: WIDGETS, verbs: ["create"], namespaces: ["shop"] }],
  watches: () => [
    { resource: WIDGETS, namespaces: ["shop"], labels: OPTED_IN, status: true, fields: ["spec", "status.ready"] },
  ],
};

const widget = (metadata: object) => ({
  apiVersion: WIDGETS.apiVersion,
  kind: WIDGETS.kind,
  metadata: { namespace: "shop", labels: OPTED_IN, ...metadata },
});
const configFile = (clusters: object) => scratchFile("podless.yaml", stringify({ clusters }));

describe.skipIf(lacks("kubernetes"))("on a real API server", () => {
  let kube: Kubernetes;
  let aws: FakeAws;
  let rbac: string;

  const podless = (args: string[], clusters: object = { prod: PROD }) =>
    runCli([...args, "--config", configFile(clusters)], { env: { KUBECONFIG: kube.kubeconfig.file } });

  beforeAll(async () => {
    kube = await startKubernetes({
      namespaces: ["shop", "billing", "other"],
      crds: [standInCrd({ ...ANALYSIS_RUNS, status: false }), standInCrd({ ...WIDGETS, status: true })],
      // As EKS would, with an access entry for the role.
      authenticate: (token) =>
        token.startsWith("k8s-aws-v1.")
          ? { user: verifyEksToken(token, "shop", () => ROLE_KEYS.secret).accessKey, groups: [GROUP] }
          : undefined,
    });
    aws = await startFakeAws();
    rbac = (await podless(["manifests", "prod", "--only", "rbac"])).stdout;
    expect(await kube.kubectl(["apply", "-f", "-"], { input: rbac })).toMatchObject({ code: 0, stderr: "" });
  });
  afterAll(() => Promise.all([kube.stop(), aws.stop()]));

  it("doctor names a mistyped namespace, where no RBAC is installed", async () => {
    const config = scratchFile("podless.yaml", {
      instanceId: "laptop",
      clusters: { prod: { namespaces: ["shop", "shpo"], analysis: {} } },
    });
    const { code, stdout } = await runCli(["doctor", "--config", config], {
      env: { KUBECONFIG: kube.kubeconfig.file },
    });
    expect([code, stdout.match(/there is no namespace .*/g)]).toEqual([1, ['there is no namespace "shpo"']]);
  });

  describe("the printed RBAC", () => {
    beforeAll(async () => {
      for (const namespace of ["shop", "other"]) {
        await kube.create({ ...ref("v1", "Secret", `${namespace}/key`), stringData: { value: "hunter2" } });
      }
      const path = "/api/v1/namespaces/podless/serviceaccounts/podless/token";
      const { token } = (await kube.request("POST", path, {})).body.status;
      aws.secrets.set("prod", writeKubeconfig(kube.url, kube.ca, { token }).text);
      aws.cluster = { endpoint: kube.url, certificateAuthority: { data: btoa(kube.ca) } };
    });

    const as = (functionName: string, access: object) =>
      connectDeployed(prodConfig(access), { functionName, env: aws.env })("prod", NEVER);
    const forbidden = { reason: "Forbidden" };

    it.each([
      ["a kubeconfig secret", { kubeconfig: { secret: "prod" } }],
      ["EKS", { eks: { name: "shop" } }],
    ])("lets analysis read a Secret in a listed namespace and no other, by %s", async (_, access) => {
      const cluster = await as("analysis", access);
      expect((await cluster.get(SECRETS, { namespace: "shop", name: "key" }))?.data).toEqual({
        value: btoa("hunter2"),
      });
      await expect(cluster.get(SECRETS, { namespace: "other", name: "key" })).rejects.toMatchObject(forbidden);
    });

    it("gives the stored login no rights of its own, nor those of a function that is off", async () => {
      const logins = [await clientFor(scratchFile("config", aws.secrets.get("prod")!)), await as("chaos", PROD)];
      for (const login of logins)
        await expect(login.get(SECRETS, { namespace: "shop", name: "key" })).rejects.toMatchObject(forbidden);
    });
  });

  describe("doctor", () => {
    async function doctor(args: string[] = [], clusters?: object) {
      const { code, stdout } = await podless(["doctor", "-o", "json", ...args], clusters);
      const results: any[] = JSON.parse(stdout).items;
      const failed = results.filter(({ outcome }) => outcome === "failed");
      return {
        code,
        results,
        failed: failed.map(({ cluster, check, message, remedy }) => `${cluster} ${check}: ${message} ${remedy}`),
      };
    }

    it("passes a cluster that is set up, and queries its Prometheus", async () => {
      const prometheus = await startHttpServer(() => ({
        json: { status: "success", data: { resultType: "scalar", result: [0, "1"] } },
      }));
      const { code, stdout } = await podless(["doctor"], { prod: { ...PROD, egress: [prometheus.url] } }).finally(() =>
        prometheus.stop(),
      );
      expect(stdout).toMatch(/ok +rbac +the RBAC is what the configuration asks for/);
      expect(stdout).toMatch(/ok +analysis rights +it has every right that it needs/);
      expect(stdout).toContain(`${prometheus.url} answers a Prometheus query`);
      expect(code).toBe(0);
    });

    it("names the cause for a wrong CA, an expired token and an unreachable endpoint", async () => {
      const { token } = kube.kubeconfig;
      const expired = ["{}", '{"exp":1700000000}', "signature"]
        .map((part) => Buffer.from(part).toString("base64url"))
        .join(".");
      const by = (...login: Parameters<typeof writeKubeconfig>) => ({
        kubeconfig: { file: writeKubeconfig(...login).file },
        analysis: {},
      });
      const { code, failed } = await doctor([], {
        a: by(kube.url, (await loopbackCertificate()).ca, { token }),
        b: by(kube.url, kube.ca, { token: expired }),
        c: by(`https://127.0.0.1:${await freePort()}`, kube.ca, { token }),
        prod: PROD,
      });
      expect(failed).toEqual([
        expect.stringMatching(/^a connection: the certificate of .* is not trusted .* wrong CA/),
        expect.stringMatching(/^b connection: our credentials expired at 2023-11-14T22:13:20Z .*Log in again/),
        expect.stringMatching(/^c connection: .* is unreachable \(connect ECONNREFUSED/),
      ]);
      expect(code).toBe(1);
    });

    it("names a missing RoleBinding, an outdated Role, a leftover, and a run that nobody has adopted", async () => {
      const run = await kube.create(UNLISTED_RUN);
      await kube.delete(ref(RBAC, "RoleBinding", `shop/${GROUP}`));
      const { failed } = await doctor([], {
        prod: { ...PROD, namespaces: ["shop", "typo"], analysis: { jobs: false } },
      });
      await Promise.all([kube.apply(rbac), kube.delete(run)]);

      const report = failed.join("\n");
      expect(report).toContain(`RoleBinding shop/${GROUP} is missing`);
      expect(report).toContain(`Role shop/${GROUP} is out of date`);
      expect(report).toContain("get secrets in shop");
      expect(report).toContain("these namespaces do not exist:\n- typo Create them");
      expect(report).toContain("Run: podless install prod");
      expect(report).toContain(`- RoleBinding billing/${GROUP}`);
      expect(report).toMatch(/other\/canary, made .* ago, in a namespace that is not in clusters.prod.namespaces/);
    });

    it("warns of a run whose instance is misspelt, until something measures it", async () => {
      const labels = { "argo-rollouts.argoproj.io/controller-instance-id": "podles" };
      const run = await kube.create({ ...UNLISTED_RUN, metadata: { namespace: "shop", name: "typo", labels } });
      const warnings = async () => (await doctor()).results.filter(({ check }) => check === "instances");
      expect(await warnings()).toMatchObject([
        { outcome: "warning", message: expect.stringContaining('shop/typo is for "podles". Did you mean "podless"?') },
      ]);
      await kube.request("PUT", "/apis/argoproj.io/v1alpha1/namespaces/shop/analysisruns/typo", {
        ...run,
        status: { phase: "Running" },
      });
      expect(await warnings()).toEqual([]);
      await kube.delete(run);
    });

    it("names an ExternalName Service, and a cluster that takes no access entries", async () => {
      await kube.create({
        ...ref("v1", "Service", "shop/prometheus"),
        spec: { type: "ExternalName", externalName: "localhost" },
      });
      aws.cluster = { endpoint: kube.url, accessConfig: { authenticationMode: "CONFIG_MAP" } };
      const prod = {
        ...PROD,
        eks: { name: "shop" },
        kubeconfig: { context: "lab" },
        egress: ["http://prometheus.shop:9090"],
      };
      const env = { ...aws.env, KUBECONFIG: kube.kubeconfig.file };
      const { stdout } = await runCli(["doctor", "--config", configFile({ prod })], { env });
      expect(stdout).toMatch(/failed +access entries .*CONFIG_MAP.*\n.*update-cluster-config --name shop /);
      expect(stdout).toMatch(/failed +analysis egress .*If it is an ExternalName Service/);
    });

    it("reports with --url what the functions find, and sees a webhook with an old token", async () => {
      // This platform's login has no rights at all, while the user's has them all.
      const flags = ["--port", "0", "--data", scratchFolder(), "--config", configFile({ prod: PROD })];
      const serve = startCli(["serve", ...flags], { env: { KUBECONFIG: kube.kubeconfigFor("nobody").file } });
      try {
        const url = (await serve.printed(/Serving on (\S+)/))[1]!;
        const { stdout } = await podless([
          "manifests",
          "--only",
          "webhooks",
          "--url",
          url,
          "--hook-url",
          "https://127.0.0.1:1",
        ]);
        const applied = await kube.apply(stdout.replace(/[0-9a-f]{64}/g, "0".repeat(64)));
        const run = await kube.create(UNLISTED_RUN);
        const { results, failed } = await doctor(["--url", url]);
        await Promise.all([kube.delete(applied), kube.delete(run)]);
        expect(failed).toContainEqual(expect.stringContaining("other/canary"));
        expect(failed).toContainEqual(expect.stringMatching(/^prod rights: it may not:.*analysisruns/s));
        expect(results).toContainEqual(
          expect.objectContaining({ function: "analysis", check: "connection", outcome: "ok" }),
        );
        expect(results).toContainEqual(
          expect.objectContaining({ check: "webhooks", message: expect.stringContaining("has another token") }),
        );
      } finally {
        await serve.stop();
      }
    });
  });

  describe("the change feed", () => {
    const config = prodConfig();
    const published: Changed[] = [];
    let ingest: HttpServer;

    beforeAll(async () => {
      const [tls, log, hookKey] = [await loopbackCertificate(), recordingLog(), async () => "key"];
      const publisher = {
        publish: async (events: readonly any[]) => void published.push(...events.map(({ detail }) => detail)),
      };
      const endpoints = ingestEndpoints({ config, hookKey, publisher, log });
      ingest = await startHttpServer(
        async ({ method, url, body }) => {
          const reply = await dispatch(
            endpoints,
            { method, path: url.pathname, query: url.searchParams, headers: {}, body, caller: "" },
            log,
          );
          return { status: reply.status, json: reply.body };
        },
        { tls },
      );
      const hooks = { url: ingest.url, token: (await hookTokens(config, hookKey, "prod"))[0]!, caBundle: tls.caBundle };
      const manifests: any[] = manifestsFor({ config, definitions: [watcher], cluster: "prod", hooks });
      // A loaded machine must not make the API server give up on a call that the test counts.
      manifests.at(-1).webhooks[0].timeoutSeconds = 30;
      await kube.apply(manifests);
      await eventually(async () => (await kube.create(widget({ generateName: "first-" }))) && published.length > 0);
    });
    afterAll(() => ingest.stop());

    it("tells of a create, a status write and a delete, each with the version that it replaces", async () => {
      published.length = 0;
      const created = await kube.create(widget({ generateName: "canary-" }));
      const updated = await kube.patchStatus(created, { ready: true });
      await kube.delete(created);
      const object = { apiVersion: WIDGETS.apiVersion, kind: "Widget", namespace: "shop", name: created.metadata.name };
      const befores = [
        { exists: false },
        ...[created, updated].map(({ metadata }) => ({ exists: true, resourceVersion: metadata.resourceVersion })),
      ];
      expect(published).toEqual(befores.map((before) => ({ type: "changed", cluster: "prod", object, before })));
    });

    it("is not even called for a dry run, our own write, or an object that has not opted in", async () => {
      const calls = ingest.requests.length;
      await kube.create(widget({ name: "unlabelled", labels: {} }));
      await kube.create(widget({ name: "elsewhere", namespace: "other" }));
      const dry = await kube.request(
        "POST",
        "/apis/example.dev/v1/namespaces/shop/widgets?dryRun=All",
        widget({ name: "dry" }),
      );
      const ours = await clientFor(kube.kubeconfigFor("role", ["podless:podless:watcher"]).file);
      await ours.create(WIDGETS, "shop", widget({ name: "ours" }));
      expect([dry.status, ingest.requests.length]).toEqual([201, calls]);
    });

    it("is called for an update only if it changes a field that matters", async () => {
      const created = await kube.create(widget({ name: "busy" }));
      const calls = [];
      for (const status of [{ at: 1 }, { ready: false }, { at: 2 }, { ready: true }, { ready: null }]) {
        const before = ingest.requests.length;
        await kube.patchStatus(created, status);
        calls.push(ingest.requests.length - before);
      }
      expect(calls).toEqual([0, 1, 0, 1, 1]);
    });

    it("holds no write back when it is down", async () => {
      await ingest.stop();
      expect((await kube.create(widget({ name: "regardless" }))).metadata.uid).toBeDefined();
    });
  });

  it("the watch tells of changes before and after the API server restarts", async () => {
    const [config, log, stop, names] = [prodConfig(), recordingLog(), new AbortController(), [] as string[]];
    const connect = connectLocal(config, { env: { KUBECONFIG: kube.kubeconfig.file } });
    const deliver = (_: Definition, { object }: Changed) => names.push(object.name);
    const heard = (name: string, times: number) =>
      eventually(() => names.filter((one) => one === name).length >= times);
    await kube.create(widget({ name: "existing" }));
    const watching = watchClusters({ config, definitions: [watcher], connect, log, deliver, signal: stop.signal });
    await heard("existing", 1);
    await kube.create(widget({ name: "ignored", labels: {} }));
    await kube.patchStatus(widget({ name: "existing" }), { ready: true });
    await heard("existing", 2);

    await kube.restartApiServer(() => eventually(() => log.lines.some((line) => line.includes("unreachable"))));
    await eventually(() => kube.create(widget({ name: "later" })));
    await heard("later", 1);
    await kube.delete(widget({ name: "later" }));
    await heard("later", 2);
    stop.abort();
    await watching;
    expect(names).not.toContain("ignored");
  });
});
