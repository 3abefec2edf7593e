import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { runCli } from "../../lab/cli.ts";
import { scratchFile } from "../../lab/folders.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { ref, startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { lacks } from "../../lab/programs.ts";
import { writeChart } from "../../nodes/chart.ts";
import { helm } from "../helm-test/lab.ts";
import { PASSWORD, releaseIn } from "../helm-test/releases.ts";

const object = (apiVersion: string, kind: string, name: string, rest: object, annotations = {}) =>
  JSON.stringify({ apiVersion, kind, metadata: { name, annotations }, ...rest });

/** No kubelet runs here, so it wants no pods. */
const deployment = (container: object, app = "web") =>
  object("apps/v1", "Deployment", "web", {
    spec: {
      replicas: 0,
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: { containers: [{ name: "main", ...container }] } },
    },
  });
const service = (...ports: number[]) =>
  object("v1", "Service", "web", { spec: { ports: ports.map((port) => ({ name: `p${port}`, port })) } });
const configMap = (name: string, data: object, annotations?: object) =>
  object("v1", "ConfigMap", name, { data }, annotations);

const GOOD = [
  deployment({ image: "web:1", env: [{ name: "OLD", value: "1" }], readinessProbe: { tcpSocket: { port: 80 } } }),
  service(80),
  configMap("settings", { mode: "old", dropped: "yes" }),
  configMap("removed", { a: "1" }),
  configMap("unchanged", { a: "1" }),
  object("v1", "Secret", "db", { data: { password: btoa(PASSWORD) } }),
];
const BAD = [
  deployment({ image: "web:2", env: [{ name: "NEW", value: "1" }], readinessProbe: { httpGet: { port: 80 } } }),
  service(80, 9090),
  configMap("settings", { mode: "new", added: "yes" }),
  configMap("added", { a: "1" }),
  configMap("kept", { a: "1" }, { "helm.sh/resource-policy": "keep" }),
  configMap("unchanged", { a: "1" }),
  object("v1", "Secret", "db", { data: { password: btoa("other"), user: btoa("web") } }),
];

describe.skipIf(lacks("kubernetes", "helm"))("a Helm rollback, beside the real one", () => {
  let kube: Kubernetes;
  let failing: HttpServer;
  beforeAll(async () => {
    [kube, failing] = await Promise.all([
      startKubernetes({ controllers: ["deployment", "replicaset"] }),
      startHttpServer(() => ({ json: 0 })),
    ]);
  });
  afterAll(() => Promise.all([kube.stop(), failing.stop()]));

  function verify(namespace: string, workload = "release/web") {
    const metrics = [{ name: "ok", successCondition: "result == 1", provider: { web: { url: failing.url } } }];
    const spec = {
      templates: [{ kind: "AnalysisTemplate", metadata: { name: "ok" }, spec: { metrics } }],
      steps: [{ name: "ok", analysis: { templates: [{ templateName: "ok" }] } }],
      onFailure: { rollback: { workload } },
    };
    const file = scratchFile("verify.yaml", {
      apiVersion: "podless.dev/v1alpha1",
      kind: "Verification",
      metadata: { name: "web" },
      spec,
    });
    return runCli(["verify", file, "-n", namespace, "--rollback", "-o", "json"], {
      env: { KUBECONFIG: kube.kubeconfig.file },
    });
  }

  /** All that the namespace holds, without what is bound to differ between two namespaces. */
  async function contentsOf(namespace: string) {
    const kinds = [
      ["apps/v1", "Deployment"],
      ["v1", "Service"],
      ["v1", "ConfigMap"],
      ["v1", "Secret"],
    ] as const;
    const objects = (
      await Promise.all(kinds.map(([apiVersion, kind]) => kube.list(apiVersion, kind, namespace)))
    ).flat();
    const comparable = objects.map(({ metadata: { name, labels, annotations }, status, ...rest }) => {
      const { "podless.dev/rollback": _mark, ...others } = annotations ?? {};
      if (labels?.owner !== "helm") return { name, labels, annotations: others, ...rest };
      const release = releaseIn(rest.type ? rest : { data: { release: btoa(rest.data.release) } });
      return {
        name,
        labels,
        type: rest.type,
        release,
        isFirstDeployedKept: release.info.first_deployed !== release.info.last_deployed,
      };
    });
    const varying = [
      "clusterIP",
      "clusterIPs",
      "createdAt",
      "modifiedAt",
      "first_deployed",
      "last_deployed",
      "modtime",
      "schemamodtime",
    ];
    return JSON.parse(
      JSON.stringify(comparable, (key, value) => (varying.includes(key) ? "varies" : value)).replaceAll(
        namespace,
        "NAMESPACE",
      ),
    );
  }

  it.each([
    ["server-side apply", "ssa", [], {}, "release/web"],
    ["Helm 3's patches, and is named by its Deployment", "csa", ["--server-side=false"], {}, "deployment/web"],
    ["ConfigMaps for storage", "maps", [], { HELM_DRIVER: "configmap" }, "release/web"],
  ])(
    "leaves the same objects and history where the release uses %s",
    async (_how, prefix, flags, env: any, workload) => {
      const [ours, theirs] = [`${prefix}-ours`, `${prefix}-theirs`];
      await kube.createNamespaces(ours, theirs);
      const upgrade = async (chart: string, label: string) => {
        for (const namespace of [ours, theirs])
          await helm(kube, ["upgrade", "--install", "web", chart, "-n", namespace, "--labels", label, ...flags], env);
      };
      await upgrade(writeChart(...GOOD), "team=pay");
      await upgrade(writeChart(...BAD), "team=shop");

      await helm(kube, ["rollback", "web", "-n", theirs], env);
      const { code, stdout } = await verify(ours, workload);
      expect([code, JSON.parse(stdout).status.rollback]).toMatchObject([
        1,
        { outcome: "RolledBack", workload: "release/web", from: "2", to: "1" },
      ]);
      expect(stdout).not.toContain(btoa(PASSWORD));
      const same = () => expect.poll(async () => contentsOf(ours), { timeout: 30_000 });
      await same().toEqual(await settled(theirs));

      await upgrade(writeChart(deployment({ image: "web:3" }), service(8080)), "team=pay");
      await same().toEqual(await settled(theirs));
    },
  );

  async function settled(namespace: string) {
    await kube.kubectl(["rollout", "status", "deployment/web", "-n", namespace]);
    return contentsOf(namespace);
  }

  it("changes nothing if the API server would refuse an object", async () => {
    await kube.createNamespaces("immutable");
    const upgrade = (...templates: string[]) =>
      helm(kube, ["upgrade", "--install", "web", writeChart(...templates), "-n", "immutable"]);
    await upgrade(configMap("settings", { mode: "old" }), deployment({ image: "web:1" }, "before"));
    await kube.delete(ref("apps/v1", "Deployment", "immutable/web"));
    await upgrade(configMap("settings", { mode: "new" }), deployment({ image: "web:2" }, "after"));
    const before = await settled("immutable");
    const { rollback } = JSON.parse((await verify("immutable")).stdout).status;
    expect(rollback).toMatchObject({ outcome: "Refused", message: expect.stringContaining("spec.selector") });
    expect(await contentsOf("immutable")).toEqual(before);
  });
});
