import { describe, expect, it } from "vitest";
import { SECRETS } from "../../../../shared/kubernetes/resources.ts";
import { serve } from "../../../shared/egress/caller.ts";
import { FakeCluster } from "../../../simulation/fake-cluster.ts";
import { measure, type Setting } from "./measuring.ts";
import { SAMPLES } from "./samples.ts";

/** Which of the keys in several places Datadog is sent. */
async function keyUsed(setting: (url: string) => Setting, secretRef?: object) {
  const server = await serve(() => SAMPLES["datadog v1"].data);
  const cluster = new FakeCluster();
  for (const namespace of ["shop", "credentials", "argo-rollouts"]) {
    const data = { address: btoa(server.url), "api-key": btoa(`key in ${namespace}`), "app-key": btoa("app") };
    cluster.put(SECRETS, { metadata: { namespace, name: "datadog" }, data });
  }
  const config = { egress: [server.url], analysis: { credentialsNamespace: "credentials" } };
  await measure({ datadog: { query: "q", secretRef } }, { cluster, config, ...setting(server.url) });
  return server.requests[0]!.headers["dd-api-key"];
}

const variables = (url: string) => ({ DD_ADDRESS: url, DD_API_KEY: "key in a variable", DD_APP_KEY: "app" });

describe("a provider's credentials", () => {
  it("come from the configured namespace, or the run's own if the spec says so", async () => {
    expect(await keyUsed(() => ({ deployed: true }))).toBe("key in credentials");
    expect(await keyUsed(() => ({ deployed: true }), { name: "datadog", namespaced: true })).toBe("key in shop");
  });

  it("come from Argo's namespace on a laptop, but from nowhere when deployed, if none is configured", async () => {
    expect(await keyUsed(() => ({ config: {} }))).toBe("key in argo-rollouts");
    await expect(keyUsed(() => ({ config: {}, deployed: true }))).rejects.toThrow("analysis.credentialsNamespace");
  });

  it("come from a file before the cluster", async () => {
    const secrets = (address: string) => ({ datadog: { address, "api-key": "key in a file", "app-key": "app" } });
    expect(await keyUsed((url) => ({ secrets: secrets(url) }))).toBe("key in a file");
  });

  it("come from the environment only on a laptop, and only with their address", async () => {
    expect(await keyUsed((url) => ({ env: variables(url) }))).toBe("key in a variable");
    expect(await keyUsed((url) => ({ env: variables(url), deployed: true }))).toBe("key in credentials");
    expect(await keyUsed(() => ({ env: { DD_API_KEY: "key in a variable", DD_APP_KEY: "app" } }))).toBe(
      "key in credentials",
    );
  });

  it("do not go to an address that only the spec names", async () => {
    const server = await serve(() => ({}));
    const secrets = { "wavefront-api-tokens": { "ours.wavefront.com": "token" } };
    await expect(measure({ wavefront: { query: "q", address: server.url } }, { secrets })).rejects.toThrow(
      `has no key "${server.url}"`,
    );
    await expect(measure({ wavefront: { query: "q", address: "constructor" } }, { secrets })).rejects.toThrow(
      "has no key",
    );
    expect(server.requests).toEqual([]);
  });

  it("do not go to a Service of the run's own that has the name of their address", async () => {
    const cluster = new FakeCluster();
    const data = { address: btoa("http://relay:8080"), "api-key": btoa("key"), "app-key": btoa("app") };
    cluster.put(SECRETS, { metadata: { namespace: "credentials", name: "datadog" }, data });
    const config = { egress: ["http://relay:8080"], analysis: { credentialsNamespace: "credentials" } };
    const measured = measure({ datadog: { query: "q" } }, { cluster, config, deployed: true });
    await expect(measured).rejects.toThrow("must name its Service's namespace");
  });

  it.each([
    [{ datadog: { query: "q" } }, { datadog: { "api-key": "a", "app-key": "b" } }, "https://api.datadoghq.com"],
    [
      { newRelic: { query: "q" } },
      { newrelic: { "personal-api-key": "a", "account-id": "1" } },
      "https://api.newrelic.com",
    ],
    [
      { newRelic: { query: "q" } },
      { newrelic: { "personal-api-key": "a", "account-id": "1", region: "EU" } },
      "https://api.eu.newrelic.com",
    ],
    [
      { wavefront: { query: "q", address: "a.example.com" } },
      { "wavefront-api-tokens": { "a.example.com": "a" } },
      "https://a.example.com",
    ],
  ])("for %j go to the vendor's address by default", async (spec, secrets, address) => {
    // No name resolves in these tests.
    await expect(measure(spec, { secrets })).rejects.toThrow(`${address} was not found in DNS`);
  });

  it.each([
    [{ influxdb: { query: "q" } }, {}, 'influxdb: Secret "influxdb" was not given as a file, and there is no cluster'],
    [
      { influxdb: { query: "q" } },
      { cluster: new FakeCluster() },
      'Secret "influxdb" is not found in namespace "argo-rollouts"',
    ],
    [{ influxdb: { query: "q" } }, { secrets: { influxdb: { org: "o" } } }, 'Secret "influxdb" has no key "address"'],
    [{ influxdb: { query: "q", profile: "../../shop/secrets/x" } }, { cluster: new FakeCluster() }, "cannot be a name"],
    [{ datadog: { query: "q" } }, {}, "DD_API_KEY, DD_APP_KEY and DD_ADDRESS are not all set, and Secret"],
  ])("that are missing for %j are named", async (spec, setting, message) => {
    await expect(measure(spec, setting)).rejects.toThrow(message);
  });
});
