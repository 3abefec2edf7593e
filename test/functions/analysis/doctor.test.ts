import { describe, expect, it } from "vitest";
import { checkArgoRollouts } from "../../../functions/analysis/doctor-argo.ts";
import { checkAddresses } from "../../../functions/analysis/doctor.ts";
import { INSTANCE_LABEL } from "../../../shared/kinds/analysis-run/spec.ts";
import { namespaced, ROLLOUTS } from "../../../shared/kubernetes/resources.ts";
import { startHttpServer } from "../../lab/http-server.ts";
import { freePort } from "../../lab/ports.ts";
import { NEVER, prodConfig, recordingLog } from "../../shared/kubernetes/local.ts";
import { FakeCluster } from "../../simulation/fake-cluster.ts";

const ANSWER = JSON.stringify({ status: "success", data: { resultType: "scalar", result: [0, "1"] } });

async function check(address: string, cluster = new FakeCluster()) {
  const config = prodConfig({ egress: [address] });
  const context = { config, now: Date.now, signal: NEVER, log: recordingLog(), cluster: async () => cluster };
  return (await checkAddresses({ deployed: true, env: {}, secrets: [] }, "prod", context))[0];
}

describe("an address in egress", () => {
  it.each([
    [200, ANSWER, "ok", "answers a Prometheus query"],
    [200, "<html>", "warning", "is no Prometheus at that path"],
    [401, "", "warning", "wants credentials"],
    [503, "", "failed", "503"],
  ])("that answers %i %j is only read, and is %s", async (status, body, outcome, message) => {
    const server = await startHttpServer(() => ({ status, body }));
    const finding = await check(server.url).finally(() => server.stop());
    expect(finding).toMatchObject({ outcome, message: expect.stringContaining(message) });
    expect(server.requests.map(({ method }) => method)).toEqual(["GET"]);
  });

  it("where nothing listens fails", async () => {
    expect(await check(`http://127.0.0.1:${await freePort()}`)).toMatchObject({
      outcome: "failed",
      remedy: expect.stringContaining("vpc"),
    });
  });

  it("that is a Service is tried through the API server", async () => {
    const cluster = new FakeCluster();
    const body = JSON.stringify({ kind: "Status", status: "Failure", message: "no endpoints available" });
    cluster.onRequest("GET", /monitoring\/services\/prometheus:9090\/proxy\/api\/v1\/query/, () => ({
      status: 503,
      body,
    }));
    expect(await check("http://prometheus.monitoring.svc:9090", cluster)).toMatchObject({
      outcome: "failed",
      message: expect.stringContaining("no endpoints available"),
      remedy: expect.stringContaining("ready pods"),
    });
  });
});

describe("Argo Rollouts", () => {
  const analysisRunMetadata = { labels: { [INSTANCE_LABEL]: "podless" } };
  const held = { analysisRunMetadata, analyses: [{ name: "a", requiredForCompletion: true }] };

  async function findings(image: string | undefined, experiment?: object) {
    const cluster = new FakeCluster();
    cluster.create = async () => ({ status: { allowed: image !== undefined } }) as never;
    cluster.put(namespaced("apps/v1", "Deployment", "deployments"), {
      metadata: { namespace: "argo", name: "controller", labels: { "app.kubernetes.io/name": "argo-rollouts" } },
      spec: { template: { spec: { containers: [{ image }] } } },
    });
    const steps = [{ setWeight: 20 }, { experiment }];
    cluster.put(ROLLOUTS, {
      metadata: { namespace: "shop", name: "checkout" },
      spec: { strategy: { canary: { steps } } },
    });
    const context = {
      config: prodConfig({}),
      now: Date.now,
      signal: NEVER,
      log: recordingLog(),
      cluster: async () => cluster,
    };
    return (await checkArgoRollouts("prod", context)).map(({ outcome, message }) => `${outcome}: ${message}`);
  }

  it.each([
    ["example/argo-rollouts:v1.9.1", undefined, [/^ok: version 1.9.1. Before 1.10/]],
    ["example/argo-rollouts:v1.9.1", held, [/^failed: version 1.9.1.*\n- shop\/checkout$/]],
    ["example/argo-rollouts:v1.10.0@sha256:0", held, [/^ok: version 1.10.0$/]],
    ["example/argo-rollouts:latest", held, [/^warning: its version cannot be seen/]],
    [undefined, undefined, [/^skipped: its version cannot be seen/]],
    ["example/argo-rollouts:v1.10.0", { ...held, duration: "5m" }, [/^ok/, /^warning: .* can pass before/]],
    ["example/argo-rollouts:v1.10.0", { ...held, analyses: [{ name: "a" }] }, [/^ok/, /^warning: .* can pass before/]],
    ["example/argo-rollouts:v1.9.1", { duration: "5m", analyses: [{ name: "a" }] }, [/^ok/]],
  ])("of the image %s, with the experiment %j", async (image, experiment, expected) => {
    expect(await findings(image, experiment)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  });
});
