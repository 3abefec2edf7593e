import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { succeed } from "../../lab/child.ts";
import { ROOT } from "../../lab/folders.ts";
import { lacks, programPath } from "../../lab/programs.ts";
import { serve } from "./caller.ts";

const SCRIPT = `
import { EgressClient } from "./shared/egress/client.ts";
const [deployed, ...urls] = JSON.parse(process.argv[1]);
const network = new EgressClient({ deployed, env: process.env, secrets: [] }, { resolve: async () => [] });
const context = { signal: new AbortController().signal, config: { egress: [], clusters: {} } };
const http = network.client({ cluster: "-", namespace: "-", context });
for (const url of urls) {
  console.log(await http({ method: "GET", url, timeoutMs: 60000 }).then(({ body }) => body, ({ message }) => message));
}
`;

describe.skipIf(lacks("node24"))("HTTP_PROXY, on a Node that knows it", () => {
  async function fetched(deployed: boolean, ...urls: string[]) {
    const proxy = createServer(({ url }, response) => response.end(`by proxy to ${url}`));
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const env = { http_proxy: `127.0.0.1:${(proxy.address() as AddressInfo).port}`, NO_PROXY: "direct.example.com" };
    const args = ["--input-type=module", "--eval", SCRIPT, JSON.stringify([deployed, ...urls])];
    return (await succeed(await programPath("node24"), args, { cwd: ROOT, env })).trim().split("\n");
  }

  it("is used on a laptop, but not for loopback or NO_PROXY", async () => {
    const server = await serve(() => ({ body: "direct" }));
    expect(await fetched(false, "http://metrics.example.com", server.url, "http://direct.example.com")).toEqual([
      "by proxy to http://metrics.example.com/",
      "direct",
      "http://direct.example.com was not found in DNS",
    ]);
  });

  it("is no way around the guards when deployed", async () => {
    expect(await fetched(true, "http://metrics.example.com")).toEqual([
      "http://metrics.example.com was not found in DNS",
    ]);
  });
});
