import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { BUILDS } from "../../functions/admission/definition.ts";
import { HOUR, MINUTE } from "../../shared/base/time.ts";
import { podOf } from "../functions/admission/webhook.ts";
import { MI, seriesOf } from "../functions/recommender/history.ts";
import { startHttpServer, type HttpServer } from "../lab/http-server.ts";
import { ref } from "../lab/kubernetes.ts";
import { lacks } from "../lab/programs.ts";
import { type Prometheus, startPrometheus } from "../lab/prometheus.ts";
import { standInCrd } from "../lab/upstream.ts";
import { REHEARSAL, type Rehearsal, startRehearsal } from "./rehearsal.ts";

const TOKEN = "correct-horse-battery-staple";
const spec = { containers: [{ name: "app", image: "none", resources: { requests: { cpu: "10m", memory: "64Mi" } } }] };

describe.skipIf(lacks(...REHEARSAL, "prometheus"))("right-sizing in the synthesized stack", () => {
  let prometheus: Prometheus;
  let gateway: HttpServer;
  let rehearsal: Rehearsal;

  beforeAll(async () => {
    const use = { cpu: () => 0.5, memory: () => 200 * MI, requests: { cpu: 0.01, memory: 64 * MI } };
    const times = { from: Date.now() - 2 * HOUR, to: Date.now() - 10 * MINUTE };
    prometheus = await startPrometheus({
      history: seriesOf({ pod: "web-0", owner: "ReplicaSet/web-6c9b4", ...use, ...times }),
    });
    gateway = await startHttpServer(async ({ target, headers, body }) => {
      if (headers.authorization !== `Bearer ${TOKEN}`) return { status: 401 };
      const reply = await fetch(prometheus.url + target, { method: "POST", body: new URLSearchParams(body) });
      return { status: reply.status, json: await reply.json() };
    });
    const podScaler = {
      mode: "enforce",
      profile: "ci",
      history: "6h",
      prometheus: { address: gateway.url, secret: { namespace: "monitoring", name: "prometheus" } },
    } as const;
    rehearsal = await startRehearsal({
      config: { clusters: { prod: { eks: { name: "prod" }, namespaces: ["shop"], egress: [gateway.url], podScaler } } },
      kubernetes: { namespaces: ["shop", "monitoring"], crds: [standInCrd({ ...BUILDS, status: false })] },
    });
    const { kube } = rehearsal;
    await kube.apply({ ...ref("v1", "Secret", "monitoring/prometheus"), stringData: { token: `${TOKEN}\n` } });
    await kube.patch(ref("v1", "Namespace", "shop"), { metadata: { labels: { "podless.dev/enabled": "true" } } });
    await rehearsal.installWebhooks("prod");
    await Promise.all([rehearsal.tick("recommender"), rehearsal.warm("admission"), rehearsal.warm("ingest")]);
    await rehearsal.skipUntil(() => rehearsal.events("RecommendationRun Successful").length > 0);
  });
  afterEach(async () => expect(await rehearsal.takeProblems()).toEqual([]));
  afterAll(() => Promise.all([rehearsal.stop(), prometheus.stop(), gateway.stop()]));

  /** A call that is slow on a busy machine lets the pod through unchanged, so tests try until one is in time. */
  const create = (metadata: object = {}) => rehearsal.kube.create(podOf(spec, { namespace: "shop", ...metadata }));
  const raised = {
    cpu: expect.stringMatching(/^(49[5-9]|50[0-5])m$/),
    memory: expect.stringMatching(/^(19[89]|200)Mi$/),
  };

  it("gives a new pod what its workload used, and publishes the shortfall", async () => {
    await rehearsal.until(async () => expect((await create()).spec.containers[0].resources.requests).toEqual(raised));
    expect(rehearsal.events("RecommendationRun UnderRequested")).toMatchObject([
      { detail: { data: { shortfalls: [{ container: "app", resource: "cpu", requested: "10m" }] } } },
    ]);
    expect(rehearsal.logs("admission")).toContain("a request is over ten times too small");
    expect(rehearsal.logs() + JSON.stringify(await rehearsal.items())).not.toContain(TOKEN);
  });

  it("reads a Build with the webhook's own rights", async () => {
    const labels = { "ci.openshift.io/metadata.org": "o" };
    await rehearsal.kube.apply({
      apiVersion: BUILDS.apiVersion,
      kind: BUILDS.kind,
      metadata: { namespace: "shop", name: "src", labels },
    });
    await rehearsal.until(async () => {
      const pod = await create({ annotations: { "openshift.io/build.name": "src" } });
      expect(pod.metadata.labels).toEqual({ ...labels, "created-by-ci": "true" });
    });
  });

  it("answers podless recommend and podless admit", async () => {
    const [listed, admitted] = await Promise.all([
      rehearsal.runCli(["recommend", "--cluster", "prod"]),
      rehearsal.runCli(["admit", "--cluster", "prod", "-n", "shop", "-f", "-", "-o", "json"], {
        input: JSON.stringify(podOf(spec)),
      }),
    ]);
    expect(listed.stdout).toMatch(/shop +Deployment\/web +app +cpu +10m +\d+m +\d+m +\d+m +\S+ +under, tenfold/);
    expect(JSON.parse(admitted.stdout).spec.containers[0].resources.requests).toEqual(raised);
  });

  it("hears of a quota through the change feed, and then only reports", async () => {
    await rehearsal.kube.apply({
      ...ref("v1", "ResourceQuota", "shop/budget"),
      spec: { hard: { "requests.cpu": "100" } },
    });
    await rehearsal.skipUntil(async () => {
      const { body } = await rehearsal.request("GET", "/v1/clusters/prod/recommendations?namespace=shop");
      return body.metadata.facts.hasQuota;
    });
    await rehearsal.until(async () => {
      const pod = await create();
      expect(rehearsal.logs("admission")).toContain("the namespace has a ResourceQuota");
      expect(pod.spec.containers[0].resources).toEqual(spec.containers[0]!.resources);
    });
  });
});
