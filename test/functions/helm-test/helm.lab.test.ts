import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { loopbackCertificate } from "../../lab/certificates.ts";
import { runCli, startCli } from "../../lab/cli.ts";
import { eventually } from "../../lab/eventually.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";
import { startHttpServer } from "../../lab/http-server.ts";
import { ref, startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { lacks } from "../../lab/programs.ts";
import { CHART, finishHooks, helm, HELM_RELEASE_CRD } from "./lab.ts";
import { readyExprGate } from "./ready-expr.ts";
import { fluxStatus, PASSWORD, podHook, storageObject, storedPhases } from "./releases.ts";

describe.skipIf(lacks("kubernetes", "helm"))("podless test, on a real API server", () => {
  const fates: Parameters<typeof finishHooks>[1] & object = {};
  let kube: Kubernetes;
  let kubelet: ReturnType<typeof finishHooks>;

  beforeAll(async () => {
    kube = await startKubernetes({ crds: [HELM_RELEASE_CRD] });
    kubelet = finishHooks(kube, fates);
  });
  afterAll(() => (kubelet.stop(), kube.stop()));

  const install = (namespace: string, env?: NodeJS.ProcessEnv) =>
    helm(kube, ["install", "demo", CHART, "-n", namespace, "--create-namespace"], env);
  const start = (args: string[], { input = undefined as string | undefined, file = kube.kubeconfig.file } = {}) =>
    startCli(["test", ...args], { env: { KUBECONFIG: file }, input });
  const podless = (...args: Parameters<typeof start>) => start(...args).exited;
  const storage = (namespace: string) => kube.get(ref("v1", "Secret", `${namespace}/sh.helm.release.v1.demo.v1`));
  const hangingPod = (path: string) => eventually(async () => (await kube.get(ref("v1", "Pod", path))) ?? false);

  async function store(namespace: string, hooks: object[]) {
    await kube.createNamespaces(namespace);
    await kube.apply({ apiVersion: "v1", kind: "Secret", ...storageObject({ namespace, hooks }) });
  }

  /** What was made and deleted, in the order of the API server's audit log. Helm 4 makes by applying. */
  async function story(namespace: string) {
    return (await kube.calls({ namespace }))
      .filter(
        ({ verb, name = "" }) => ["create", "patch", "delete"].includes(verb) && /^demo-(?!app|installed)/.test(name),
      )
      .map(
        ({ verb, resource, name, code }) => `${verb === "delete" ? "delete" : "create"} ${resource}/${name} ${code}`,
      );
  }

  it.each([
    ["pass", {}, "5m", 0, "SSSSSS", 13],
    ["failure", { "demo-smoke": "Failed" }, "5m", 1, "SSSSF-", 11],
    // The Job is left out, since on a busy machine it could time out first.
    ["timeout", { "demo-legacy": "hangs" }, "4s", 1, "S-F---", 5],
  ] as const)(
    "makes and deletes what helm test does, in its order, on a %s",
    async (name, outcomes, timeout, code, phases, calls) => {
      const [theirs, ours] = [`helm-${name}`, `podless-${name}`];
      for (const [hook, fate] of Object.entries(outcomes))
        for (const at of [theirs, ours]) fates[`${at}/${hook}`] = fate;
      await Promise.all([install(theirs), install(ours)]);
      const flags = ["--timeout", timeout, ...(name === "timeout" ? ["--filter", "!name=demo-job"] : [])];
      const results = await Promise.all([
        kube.helm(["test", "demo", "-n", theirs, ...flags]),
        podless(["demo", "-n", ours, ...flags]),
      ]);

      expect(results.map((result) => result.code)).toEqual([code, code]);
      expect(await story(ours)).toEqual(await story(theirs));
      expect(await story(ours)).toHaveLength(calls);
      expect([storedPhases(await storage(theirs)), storedPhases(await storage(ours))]).toEqual([phases, phases]);

      const shown = await helm(kube, ["status", "demo", "-n", ours]);
      expect(
        shown
          .match(/(?<=^Phase:\s+)\w/gm)
          ?.sort()
          .join(""),
      ).toBe(phases.replaceAll("-", "").split("").sort().join(""));
      expect(await helm(kube, ["upgrade", "demo", CHART, "-n", ours])).toContain("REVISION: 2");
    },
  );

  it("replaces what an earlier test left, in a release that is stored in ConfigMaps", async () => {
    await install("mapped", { HELM_DRIVER: "configmap" });
    const uids = [];
    for (let round = 0; round < 2; round++) {
      const { code, stdout, stderr } = await podless([
        "demo",
        "-n",
        "mapped",
        "--filter",
        "name=demo-legacy",
        "-o",
        "json",
      ]);
      expect([code, stderr]).toEqual([0, expect.stringMatching(/Pod demo-legacy: Succeeded after/)]);
      uids.push(JSON.parse(stdout).status.hooks[0].uid);
    }
    expect(new Set(uids).size).toBe(2);
    expect(await helm(kube, ["status", "demo", "-n", "mapped"], { HELM_DRIVER: "configmap" })).toMatch(
      /Phase:\s+Succeeded/,
    );
  });

  it("abandons a test when the release is upgraded, and leaves one revision deployed", async () => {
    fates["upgraded/demo-legacy"] = "hangs";
    await install("upgraded");
    const testing = start(["demo", "-n", "upgraded"]);
    await hangingPod("upgraded/demo-legacy");
    await helm(kube, ["upgrade", "demo", CHART, "-n", "upgraded"]);
    expect(await testing.exited).toMatchObject({ code: 3, stdout: expect.stringContaining("release mismatch") });
    const history = JSON.parse(await helm(kube, ["history", "demo", "-n", "upgraded", "-o", "json"]));
    expect(history.map(({ status }: any) => status)).toEqual(["superseded", "deployed"]);
    expect(await kube.list("v1", "Pod", "upgraded")).toEqual([]);
  });

  it("keeps every stored hook when it is killed in a filtered test, and cleans up on Ctrl-C", async () => {
    fates["killed/b"] = "hangs";
    await store("killed", [podHook("a"), podHook("b")]);
    const before = await storage("killed");
    let uid: string | undefined;
    for (const signal of ["SIGKILL", "SIGINT"] as const) {
      const testing = start(["demo", "-n", "killed", "--filter", "name=b"]);
      uid = await eventually(async () =>
        (await hangingPod("killed/b")).metadata.uid !== uid ? (await hangingPod("killed/b")).metadata.uid : false,
      );
      expect((await testing.stop(signal)).code).toBe(signal === "SIGINT" ? 130 : null);
    }
    expect([await storage("killed"), await kube.list("v1", "Pod", "killed")]).toEqual([before, []]);
  });

  it("runs a rendered chart from standard input, goes on after a failure, and reports it with its log", async () => {
    const logs = await startHttpServer(() => ({ body: "expected <200>, got \u001b[31m503\n" }), {
      tls: await loopbackCertificate(),
    });
    const node = await kube.create(ref("v1", "Node", "node-1"));
    const addresses = [{ type: "InternalIP", address: "127.0.0.1" }];
    await kube.patchStatus(node, { addresses, daemonEndpoints: { kubeletEndpoint: { Port: logs.port } } });
    await kube.createNamespaces("argo");
    fates["argo/broken"] = "Failed";
    const broken = JSON.parse(podHook("broken").manifest);
    broken.spec.nodeName = "node-1";
    broken.metadata.annotations = { "helm.sh/hook": "test", "helm.sh/hook-delete-policy": "hook-failed" };
    const input = `${await helm(kube, ["template", "demo", CHART, "-n", "argo"])}\n---\n${JSON.stringify(broken)}`;
    const junit = join(scratchFolder(), "junit.xml");

    const { code, stdout } = await podless(["-f", "-", "-n", "argo", "--keep-going", "--junit", junit, "-o", "json"], {
      input,
    });
    await logs.stop();
    expect(code).toBe(1);
    expect(
      JSON.parse(stdout)
        .status.hooks.map(({ name, phase }: any) => `${name} ${phase[0]}`)
        .join(),
    ).toBe("demo-settings S,broken F,demo-job S,demo-legacy S,demo-smoke S,demo-smoke S,demo-last S");
    expect(stdout).not.toContain(PASSWORD);
    expect(readFileSync(junit, "utf8")).toMatch(/tests="7" failures="1".*expected &lt;200&gt;, got 503/s);
    expect((await kube.list("v1", "Pod", "argo")).map(({ metadata }) => metadata.name)).toEqual(["demo-legacy"]);
  });

  it("names the verb and the resource that it has no right to, and quotes no value that the server refuses", async () => {
    await store("meek", [podHook("a"), podHook("invalid", { metadata: { labels: { token: `${PASSWORD}!` } } })]);
    const rbac = "rbac.authorization.k8s.io";
    const rules = [{ apiGroups: [""], resources: ["secrets", "pods"], verbs: ["get", "list", "create", "update"] }];
    await kube.apply([
      { ...ref(`${rbac}/v1`, "Role", "meek/tester"), rules },
      {
        ...ref(`${rbac}/v1`, "RoleBinding", "meek/tester"),
        roleRef: { apiGroup: rbac, kind: "Role", name: "tester" },
        subjects: [{ kind: "User", name: "tester" }],
      },
    ]);
    const before = await storage("meek");
    expect(await podless(["demo", "-n", "meek"], { file: kube.kubeconfigFor("tester").file })).toMatchObject({
      code: 4,
      stdout: expect.stringContaining('cannot delete pods "a" in namespace "meek"'),
    });
    expect(await storage("meek")).toEqual(before);

    const { code, stdout } = await podless(["demo", "-n", "meek", "--filter", "name=invalid"]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("metadata.labels: Invalid value: [hidden]")]);
  });

  it("tells a user's mistakes from a release's", async () => {
    await store("plain", []);
    const cases: [string[], number, string][] = [
      [["demo"], 0, "Warning: no test Pod or Job ran"],
      [["demo", "--filter", "name=smoke"], 2, 'the filter "smoke" names no test hook'],
      [["demo", "--filter", "smoke"], 2, "name=HOOK or !name=HOOK"],
      [["dmeo"], 4, 'release "dmeo" is not found in namespace "plain"'],
      [["-f", "-"], 2, "Did helm template fail?"],
      [["-f", "-", "--url", kube.url], 2, "--store-manifests"],
    ];
    for (const [args, code, words] of cases) {
      const result = await podless([...args, "-n", "plain"]);
      expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(words)]);
    }
  });

  it("fails at once on a cluster that hangs up", async () => {
    const server = await startHttpServer(() => ({}));
    const kubeconfig = readFileSync(kube.kubeconfig.file, "utf8").replace(kube.url, `https://127.0.0.1:${server.port}`);
    const result = await runCli(["test", "demo", "--kubeconfig", scratchFile("kubeconfig", kubeconfig)]);
    await server.stop();
    expect(result).toMatchObject({ code: 4, stdout: "", stderr: expect.stringContaining('cluster "default"') });
  });

  it("has a readyExpr in its manual that holds only for a pass of the present revision", async () => {
    const gate = await readyExprGate(kube);
    const shows = (result?: string, digest?: string, status = fluxStatus()) => {
      const annotations = result && { "podless.dev/test-result": result, "podless.dev/test-digest": digest };
      return gate({ metadata: { generation: 1, annotations }, status });
    };
    expect([await shows(), await shows("Failed", "sha256:release1"), await shows("Successful", "sha256:old")]).toEqual(
      Array(3).fill("closed"),
    );
    expect(await shows("Successful", "sha256:release1", fluxStatus({ reconciling: true }))).toBe("closed");
    expect(await shows("Successful", "sha256:release1")).toBe("open");
  });
});
