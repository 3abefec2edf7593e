import { describe, expect, it } from "vitest";
import { resolveRoute } from "../../../shared/egress/route.ts";
import { FakeCluster } from "../../simulation/fake-cluster.ts";
import { networkFor } from "./caller.ts";

function clusterWith(...services: string[]) {
  const cluster = new FakeCluster();
  cluster.onRequest("GET", /namespaces\/([^/]+)\/services\/([^/]+)$/, (_, [, namespace, name]) => ({
    status: services.includes(`${namespace}/${name}`) ? 200 : 404,
  }));
  return cluster;
}

async function route(url: string, setting: NonNullable<Parameters<typeof networkFor>[0]>) {
  const found = await resolveRoute(new URL(url), networkFor(setting).caller, setting.deployed ?? false);
  if (found.via === "cluster") return `${found.service.namespace}/${found.service.name}`;
  return found.publicOnly ? "the internet" : "the network";
}

describe("when deployed", () => {
  const egress = [
    "http://prometheus.monitoring:9090",
    "http://status",
    "http://thanos.internal",
    { url: "http://mimir.acme", via: "network" as const },
    { url: "http://loki.local", via: "cluster" as const },
  ];
  const setting = { deployed: true, egress, cluster: new FakeCluster() };

  it.each([
    ["http://prometheus.monitoring:9090/api", "monitoring/prometheus"],
    ["http://prometheus.monitoring.svc:9090", "monitoring/prometheus"],
    ["http://prometheus.monitoring.svc.cluster.local.:9090", "monitoring/prometheus"],
    ["http://status/health", "shop/status"],
    ["http://status.shop.svc", "shop/status"],
    ["http://loki.local", "local/loki"],
    ["http://thanos.internal", "the network"],
    ["http://mimir.acme", "the network"],
    ["https://example.com", "the internet"],
    ["https://example.dev", "the internet"],
    ["https://api.svc.example.com", "the internet"],
  ])("%s leads to %s", async (url, expected) => expect(await route(url, setting)).toBe(expected));

  it.each([
    "http://prometheus.monitoring.svc:9091",
    "https://prometheus.monitoring.svc:9090",
    "http://prometheus:9090",
    "http://status.billing",
    "http://checkout.shop",
    "http://mimir.acme.svc",
    "https://kubernetes.default.svc",
    "http://db-0.db.shop.svc.cluster.local",
  ])("%s is refused", async (url) => {
    await expect(route(url, setting)).rejects.toThrow(
      "an address inside the cluster. To allow it, list it under egress",
    );
  });
});

describe("on a laptop", () => {
  it.each([
    ["http://checkout.shop", "shop/checkout"],
    ["http://checkout", "shop/checkout"],
    ["http://unknown.shop.svc", "shop/unknown"],
    ["http://unknown.shop", "the network"],
    ["http://unknown", "the network"],
  ])("%s leads to %s", async (url, expected) => {
    expect(await route(url, { cluster: clusterWith("shop/checkout") })).toBe(expected);
  });

  it.each([
    "https://example.com",
    "http://localhost:9090",
    "http://127.0.0.1",
    "http://[::1]",
    "http://a.b.c",
    "http://a.shop.",
  ])("%s does not trouble the cluster", async (url) => {
    const cluster = clusterWith();
    expect([await route(url, { cluster }), cluster.calls]).toEqual(["the network", []]);
  });

  it("a name that may be a Service is not tried on the internet because the cluster is down", async () => {
    const cluster = clusterWith();
    cluster.refuse = () => "Unreachable";
    await expect(route("http://checkout.shop", { cluster })).rejects.toThrow(/may be a Service, but cluster "prod"/);
    expect(await route("http://prometheus", { cluster })).toBe("the network");
  });

  it("with no cluster, as in a pod, a Service's name is left to DNS", async () => {
    expect(await route("http://prometheus.monitoring.svc", {})).toBe("the network");
  });
});

describe("the service proxy", () => {
  const url = "http://web.shop.svc";

  it.each([
    [{ headers: { Authorization: "Bearer x" } }, "cannot pass on the authorization header"],
    [{ headers: { "Impersonate-User": "admin" } }, "cannot pass on the impersonate-user header"],
    [{ authentication: { basicAuth: { username: "a", password: "b" } } }, "cannot pass on the authorization header"],
    [{ url: `${url}/..%2f..%2f..%2fsecrets` }, 'a path with ".."'],
    [{ method: "DELETE" }, "is sent only GET, POST, PUT"],
  ])("is not sent %j", async (request, message) => {
    const cluster = new FakeCluster();
    await expect(networkFor({ cluster }).send(url, request)).rejects.toThrow(message);
    expect(cluster.calls).toEqual([]);
  });

  it("is told the scheme and the port, and cannot be climbed out of", async () => {
    const cluster = new FakeCluster();
    await networkFor({ cluster }).send("https://web.shop.svc/../../%2e%2e/secrets?a=b");
    expect(cluster.calls[0]!.what).toBe("GET /api/v1/namespaces/shop/services/https:web:443/proxy/secrets?a=b");
  });
});
