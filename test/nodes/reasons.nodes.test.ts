import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { runCli } from "../lab/cli.ts";
import { scratchFile } from "../lab/folders.ts";
import { ref } from "../lab/kubernetes.ts";
import { BUSYBOX, type Cluster, startCluster } from "./cluster.ts";

let kube: Cluster;

beforeAll(async () => {
  kube = await startCluster({ namespaces: ["shop", "strict"] });
  const config = scratchFile("podless.yaml", { clusters: { lab: { helmTest: {}, analysis: {} } } });
  await kube.apply((await runCli(["manifests", "--only=rbac", "--config", config])).stdout);
  await kube.patch(ref("v1", "Namespace", "strict"), {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });
});
afterAll(() => kube.stop());

const sh = (name: string, script: string, more = {}) => ({
  name,
  image: BUSYBOX,
  command: ["sh", "-c", script],
  ...more,
});
const podSpec = (spec: object) => ({
  restartPolicy: "Never",
  terminationGracePeriodSeconds: 1,
  containers: [sh("check", "true")],
  ...spec,
});
const jobSpec = (spec: object) => ({ backoffLimit: 0, template: { spec: podSpec(spec) } });

/** Runs a command with only that function's own permissions. */
async function reasonOf(role: string, args: string[], manifest: object) {
  const env = { KUBECONFIG: kube.kubeconfigFor(role, [`podless:podless:${role}`]).file };
  const { stdout, stderr } = await runCli([...args, "-f", scratchFile("input.json", manifest), "-o", "json"], { env });
  return stdout ? JSON.parse(stdout).metadata.annotations["podless.dev/reason"] : stderr;
}

const FAILING = { initContainers: [sh("setup", "echo all good")], containers: [sh("check", "echo got 503; exit 7")] };
const UNMOUNTABLE = {
  volumes: [{ name: "v", secret: { secretName: "absent" } }],
  containers: [sh("check", "true", { volumeMounts: [{ name: "v", mountPath: "/v" }] })],
};

describe.concurrent("with real kubelets, the reason", () => {
  it.each([
    [
      "fails",
      "shop",
      "5m",
      FAILING,
      /^smoke: Job \S+ failed: container check exited with code 7\. Its log ends: got 503$/,
    ],
    [
      "unschedulable",
      "shop",
      "20s",
      { nodeSelector: { gpu: "yes" } },
      /still waiting: Job \S+: Unschedulable: 0\/2 nodes/,
    ],
    ["unmountable", "shop", "30s", UNMOUNTABLE, /FailedMount: .*secret "absent" not found/],
    ["refused", "strict", "20s", {}, /FailedCreate: .*violates PodSecurity/],
  ])("for a Job metric that is %s", async (name, namespace, timeout, spec, reason) => {
    const metrics = [{ name: "smoke", provider: { job: { spec: jobSpec(spec) } } }];
    const template = {
      apiVersion: "argoproj.io/v1alpha1",
      kind: "AnalysisTemplate",
      metadata: { name },
      spec: { metrics },
    };
    expect(await reasonOf("analysis", ["analyze", "-n", namespace, "--timeout", timeout], template)).toMatch(reason);
  });

  const sidecar = sh("proxy", "echo ready; sleep 999", { restartPolicy: "Always" });
  it.each([
    [
      "job",
      "Job",
      jobSpec(FAILING),
      "job job failed: BackoffLimitExceeded: container check exited with code 7. Its log ends: got 503",
    ],
    [
      "sidecar",
      "Pod",
      podSpec({ initContainers: [sidecar], containers: [sh("check", "exit 1")] }),
      "pod sidecar failed: container check exited with code 1. Its log is empty (no output)",
    ],
    [
      "missing",
      "Pod",
      podSpec({ containers: [{ name: "check", image: BUSYBOX, command: ["curl"] }] }),
      '"curl": executable file not found',
    ],
  ])("for the test hook %s", async (name, kind, spec, reason) => {
    const metadata = { name, annotations: { "helm.sh/hook": "test" } };
    const hook = { apiVersion: kind === "Job" ? "batch/v1" : "v1", kind, metadata, spec };
    expect(await reasonOf("helm-test", ["test", "-n", "shop"], hook)).toContain(reason);
  });
});
