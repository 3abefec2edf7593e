import { describe, expect, it } from "vitest";
import { checkAddresses } from "../../../functions/analysis/doctor.ts";
import { startHttpServer } from "../../lab/http-server.ts";
import { freePort } from "../../lab/ports.ts";
import { FakeCluster } from "../../simulation/fake-cluster.ts";
import { NEVER, prodConfig, recordingLog } from "../../shared/kubernetes/local.ts";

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
