import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { CHART, helm } from "../functions/helm-test/lab.ts";
import { storedPhases } from "../functions/helm-test/releases.ts";
import { runCli } from "../lab/cli.ts";
import { scratchFile } from "../lab/folders.ts";
import { ref } from "../lab/kubernetes.ts";
import { testPod, writeChart } from "./chart.ts";
import { BUSYBOX, type Cluster, startCluster } from "./cluster.ts";

let kube: Cluster;
let podlessEnv: NodeJS.ProcessEnv;

beforeAll(async () => {
  kube = await startCluster();
  const config = scratchFile("podless.yaml", { clusters: { lab: { helmTest: {} } } });
  await kube.apply((await runCli(["manifests", "--only=rbac", "--config", config])).stdout);
  podlessEnv = { KUBECONFIG: kube.kubeconfigFor("tests", ["podless:podless:helm-test"]).file };
});
afterAll(() => kube.stop());

/** One release for Helm and one for podless, in namespaces of their own. Each pair of results has Helm's first. */
async function installTwice(name: string, chart: string, ...flags: string[]) {
  const namespaces = [`helm-${name}`, `podless-${name}`] as const;
  const inBoth = <Result>(action: (namespace: string) => Promise<Result>) => Promise.all(namespaces.map(action));
  const deploy = (...args: string[]) =>
    inBoth((namespace) => helm(kube, ["upgrade", "--install", "demo", ...args, "-n", namespace]));
  await kube.createNamespaces(...namespaces);
  await deploy(chart, ...flags);
  return {
    inBoth,
    deploy,
    async test(...args: string[]) {
      const results = await Promise.all([
        kube.helm(["test", "demo", "-n", namespaces[0], ...args]),
        runCli(["test", "demo", "-n", namespaces[1], ...args], { env: podlessEnv }),
      ]);
      return { codes: results.map(({ code }) => code), outputs: results.map(({ stdout, stderr }) => stdout + stderr) };
    },
  };
}

const both = (text: string) => Array(2).fill(expect.stringContaining(text));

describe.concurrent("podless test, beside helm test", () => {
  it("passes a chart with hooks of every kind, and leaves the same objects and records", async () => {
    const { test, inBoth } = await installTwice("sampler", CHART, "--set", `image=${BUSYBOX}`);
    expect((await test()).codes).toEqual([0, 0]);
    const stored = await inBoth((namespace) =>
      kube.get(ref("v1", "Secret", `${namespace}/sh.helm.release.v1.demo.v1`)),
    );
    expect(stored.map(storedPhases)).toEqual(["SSSSSS", "SSSSSS"]);
    const [theirs, ours] = await inBoth(async (namespace) => {
      const { stdout } = await kube.kubectl(["get", "pods,jobs,configmaps", "-n", namespace, "-o", "name"]);
      return stdout.replace(/(?<=demo-job)-\w+/, "");
    });
    expect(ours).toBe(theirs);
    expect(ours).toContain("pod/demo-legacy");
  });

  it("fails a Pod that exits with an error, and shows its log", async () => {
    const chart = writeChart(testPod(`command: [sh, -c, "echo got $((500 + 3)); exit 7"]`));
    const { codes, outputs } = await (await installTwice("failing", chart)).test("--logs");
    expect([codes, outputs]).toEqual([[1, 1], both("got 503")]);
    expect(outputs[1]).toContain("container check exited with code 7");
  });

  it("times out on an image that cannot be pulled", async () => {
    const { test } = await installTwice("pull", CHART, "--set", `image=${BUSYBOX}-missing`);
    const { codes, outputs } = await test("--filter", "name=demo-legacy", "--timeout", "5s");
    expect(codes).toEqual([1, 1]);
    expect(outputs[1]).toContain("timed out after 5s waiting for pod demo-legacy");
  });

  it("fails a Pod with a misspelt field, which would pass without that field", async () => {
    const chart = writeChart(testPod(`command: [sh], arg: [-c, "exit 1"]`));
    const { codes, outputs } = await (await installTwice("typo", chart)).test();
    expect(codes).toEqual([1, 1]);
    expect(outputs[1]).toContain('unknown field "spec.containers[0].arg"');
  });

  it("gives a container the arguments that Helm gives it", async () => {
    const chart = writeChart(testPod("command: [echo], args: [., -k, e1, 1e, 12:30, _1, +.]"));
    const { codes, outputs } = await (await installTwice("scalars", chart)).test("--logs");
    expect([codes, outputs]).toEqual([[0, 0], both(". -k e1 1e 12:30 _1 +.")]);
  });

  it("applies a ServiceAccount and a ConfigMap over those that the last test left", async () => {
    const hook = (kind: string, rest = "") => `
apiVersion: v1
kind: ${kind}
metadata: { name: a, annotations: { helm.sh/hook: test, helm.sh/hook-delete-policy: hook-failed } }
${rest}`;
    const chart = writeChart(
      hook("ServiceAccount"),
      hook("ConfigMap", "data: { {{ .Values.key }}: x, kept: {{ .Values.key }} }"),
      testPod(
        `command: [sh, -c, "echo $(ls /data) is $(cat /data/kept)"], volumeMounts: [{ name: a, mountPath: /data }]`,
        "serviceAccountName: a, volumes: [{ name: a, configMap: { name: a } }]",
      ),
    );
    const { test, deploy, inBoth } = await installTwice("leftover", chart, "--set", "key=old");
    const uids = () => inBoth(async (at) => (await kube.get(ref("v1", "ServiceAccount", `${at}/a`))).metadata.uid);
    const logs = () => inBoth(async (at) => (await kube.kubectl(["logs", "demo-check", "-n", at])).stdout);
    expect([(await test()).codes, await logs()]).toEqual([[0, 0], both("kept old is old")]);
    const before = await uids();
    await deploy(chart, "--set", "key=new");
    expect([(await test()).codes, await logs()]).toEqual([[0, 0], both("kept new is new")]);
    expect(await uids()).toEqual(before);
  });
});
