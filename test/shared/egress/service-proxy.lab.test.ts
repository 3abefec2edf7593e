import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { connectLocal } from "../../../cli/cluster/connect.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { EgressClient } from "../../../shared/egress/client.ts";
import { egressKubernetesRights } from "../../../shared/egress/rights.ts";
import { queryInstant } from "../../../shared/egress/prometheus.ts";
import { eventually } from "../../lab/eventually.ts";
import { startHttpServer, type HttpServer } from "../../lab/http-server.ts";
import { startKubernetes, type Kubernetes } from "../../lab/kubernetes.ts";
import { createServiceWithPod, podNetwork } from "../../lab/pod-network.ts";
import { lacks } from "../../lab/programs.ts";
import { failureOf } from "./caller.ts";

const LISTED = "http://prometheus.monitoring:9090";
const config = (egress: string[]) => configSchema.parse({ clusters: { prod: { namespaces: ["shop"], egress } } });

describe.skipIf(lacks("kubernetes"))("a Service behind a real API server", () => {
  let kube: Kubernetes;
  let pod: HttpServer;
  let pods: Awaited<ReturnType<typeof podNetwork>>;

  function clientFor(kubeconfig: string, { deployed = true, egress = [LISTED] } = {}) {
    const { signal } = new AbortController();
    const reach = connectLocal(config(egress), { env: { KUBECONFIG: kubeconfig } });
    const context = { signal, config: config(egress), cluster: () => reach("prod", signal) };
    const network = new EgressClient({ deployed, env: {}, secrets: [] }, { resolve: async () => [] });
    const http = network.client({ cluster: "prod", namespace: "shop", context });
    return { http, get: (url: string) => http({ method: "GET", url, timeoutMs: 60_000 }) };
  }
  const asFunction = (options?: object) => clientFor(kube.kubeconfigFor("analysis").file, options);

  beforeAll(async () => {
    pod = await startHttpServer(({ url }) => {
      if (url.pathname === "/moved") return { status: 302, headers: { location: "/here?a=1" } };
      if (url.pathname === "/busy") return { status: 429, headers: { "retry-after": "7" } };
      if (url.pathname === "/private") return { status: 401, body: "who are you?" };
      return { json: { status: "success", data: { resultType: "scalar", result: [1, "0.5"] } } };
    });
    pods = await podNetwork(pod.port);
    kube = await startKubernetes({ namespaces: ["monitoring"], apiServerFlags: [pods.flag] });

    await createServiceWithPod(kube, "monitoring", "prometheus");
    const metadata = { name: "prometheus", namespace: "monitoring" };
    const idle = { metadata: { ...metadata, name: "idle" }, spec: { ports: [{ port: 9090 }] } };
    await kube.create({ apiVersion: "v1", kind: "Service", ...idle });

    const rules = egressKubernetesRights(config([LISTED]).clusters.prod!).map(
      ({ resource, subresource, verbs, names }) => ({
        apiGroups: [""],
        resources: [`${resource.plural}/${subresource}`],
        resourceNames: names,
        verbs,
      }),
    );
    const apiVersion = "rbac.authorization.k8s.io/v1";
    await kube.create({ apiVersion, kind: "Role", metadata, rules });
    const binding = { roleRef: { kind: "Role", name: metadata.name }, subjects: [{ kind: "User", name: "analysis" }] };
    await kube.create({ apiVersion, kind: "RoleBinding", metadata, ...binding });
    await eventually(async () => expect((await asFunction().get(LISTED)).status).toBe(200));
  });

  afterAll(async () => {
    await kube.stop();
    await pod.stop();
    pods.stop();
  });

  it("is queried with just the rights that egress implies, and never sees our token", async () => {
    const server = {
      address: "http://prometheus.monitoring.svc.cluster.local:9090",
      headers: { "x-scope-orgid": "shop" },
    };
    const { series } = await queryInstant(asFunction().http, server, "a + b", 1000);
    expect(series[0]!.samples[0]!.value).toBe(0.5);
    const { headers, ...seen } = pod.requests.at(-1)!;
    expect(seen).toMatchObject({
      method: "POST",
      target: "/api/v1/query",
      body: "query=a+%2B+b&time=1&partial_response=false&deny_partial_response=1",
    });
    expect([headers["x-scope-orgid"], headers.authorization]).toEqual(["shop", undefined]);
  });

  it("can redirect, refuse, and ask us to wait", async () => {
    const { get } = asFunction();
    await get(`${LISTED}/moved`);
    expect(pod.requests.at(-1)!.target).toBe("/here?a=1");
    expect(await get(`${LISTED}/private`)).toMatchObject({ status: 401, body: "who are you?" });
    expect((await failureOf(get(`${LISTED}/busy`))).retryAfterMs).toBe(7000);
  });

  it("is refused by the API server too, if the rights are older than the list", async () => {
    const other = "http://idle.monitoring:9090";
    await expect(asFunction({ egress: [other] }).get(other)).rejects.toThrow(/answered 403: .*"services\/proxy"/);
  });

  it("is found from a laptop with no list, where a name that is no Service is left to DNS", async () => {
    const { get } = clientFor(kube.kubeconfig.file, { deployed: false, egress: [] });
    expect((await get(LISTED)).status).toBe(200);
    await expect(get("http://idle.monitoring:9090")).rejects.toThrow(
      /through the API server of cluster "prod", which answered (404|503)/,
    );
    await expect(get("http://absent.monitoring:9090")).rejects.toThrow("was not found in DNS");
  });
});
