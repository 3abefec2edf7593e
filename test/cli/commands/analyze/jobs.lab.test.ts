import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { jobMetric } from "../../../functions/analysis/world.ts";
import { runCli } from "../../../lab/cli.ts";
import { eventually } from "../../../lab/eventually.ts";
import { scratchFile } from "../../../lab/folders.ts";
import { type Kubernetes, startKubernetes } from "../../../lab/kubernetes.ts";
import { lacks } from "../../../lab/programs.ts";

describe.skipIf(lacks("kubernetes"))("a local analyze with a Job metric", () => {
  let kube: Kubernetes;
  beforeAll(async () => {
    kube = await startKubernetes({ namespaces: ["shop"] });
    await kube.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "shop", name: "default" } });
  });
  afterAll(() => kube.stop());

  function analyze(metric: object) {
    const template = { apiVersion: "argoproj.io/v1alpha1", kind: "AnalysisTemplate", metadata: { name: "smoke" } };
    const file = scratchFile("smoke.yaml", { ...template, spec: { metrics: [metric] } });
    return runCli(["analyze", file, "-n", "shop", "--timeout=1m"], { env: { KUBECONFIG: kube.kubeconfig.file } });
  }

  it("deletes a Job whose image cannot be pulled before it exits", async () => {
    const running = analyze(jobMetric("smoke"));
    const { spec } = await eventually(async () => (await kube.list("batch/v1", "Job", "shop"))[0] ?? false);
    const metadata = { ...spec.template.metadata, namespace: "shop", name: "smoke" };
    const pod = await kube.create({ apiVersion: "v1", kind: "Pod", metadata, spec: spec.template.spec });
    const state = { waiting: { reason: "ErrImagePull" } };
    const container = { name: "test", image: "example/test", imageID: "", ready: false, restartCount: 0, state };
    await kube.patchStatus(pod, { containerStatuses: [container] });

    const { code, stdout } = await running;
    expect([code, await kube.list("batch/v1", "Job", "shop")]).toEqual([3, []]);
    expect(stdout).toContain("ErrImagePull");
  });

  it("makes no Job from a spec with a mistyped field, which would run without it", async () => {
    const containers = [{ name: "test", image: "example/test", commands: ["false"] }];
    const spec = { template: { spec: { restartPolicy: "Never", containers } } };
    const { code, stdout } = await analyze(jobMetric("typo", { consecutiveErrorLimit: 0 }, { spec }));
    expect([code, stdout]).toEqual([4, expect.stringContaining("containers[0].commands")]);
  });
});
