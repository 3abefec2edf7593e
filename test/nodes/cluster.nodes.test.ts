import { afterAll, beforeAll, expect, it } from "vitest";
import { eventually } from "../lab/eventually.ts";
import { ref } from "../lab/kubernetes.ts";
import { MODES, startServe } from "../peers/serve.ts";
import { BUSYBOX, type Cluster, startCluster } from "./cluster.ts";

let kube: Cluster;
beforeAll(async () => void (kube = await startCluster({ namespaces: ["shop"] })));
afterAll(() => kube.stop());

const pod = (name: string, nodeName: string, script: string) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, namespace: "shop", labels: { app: name } },
  spec: { nodeName, restartPolicy: "Never", containers: [{ name, image: BUSYBOX, command: ["sh", "-c", script] }] },
});

it("has a Service that the tests reach, and so do pods on both nodes", async () => {
  await kube.apply(pod("web", "node-2", "echo hello >/tmp/index.html; httpd -f -h /tmp"));
  const spec = { selector: { app: "web" }, ports: [{ port: 80 }] };
  const url = `http://${(await kube.apply({ ...ref("v1", "Service", "shop/web"), spec })).spec.clusterIP}`;
  await eventually(async () => (await (await fetch(url, { signal: AbortSignal.timeout(1000) })).text()) === "hello\n");
  for (const { name } of kube.nodes) {
    const client = await kube.apply(pod(name, name, `until timeout 2 wget -qO- ${url}; do sleep 1; done`));
    await eventually(async () => (await kube.get(client)).status.phase === "Succeeded");
    expect((await kube.kubectl(["logs", "-n", "shop", name])).stdout).toContain("hello\n");
  }
});

it.each(MODES)("runs podless serve with the printed RBAC, in the mode %s", async (mode) => {
  const serve = await startServe(kube, { mode, config: { clusters: { lab: { namespaces: ["shop"], helmTest: {} } } } });
  await eventually(async () => {
    const [watch] = await kube.calls({ user: serve.user, verb: "watch", resource: "secrets" });
    expect(watch?.code).toBe(mode === "watch" ? 200 : 403);
  });
  await serve.restart();
  expect(await serve.runs()).toEqual([]);
  expect(await serve.refusals()).toEqual([]);
  await serve.stop();
});
