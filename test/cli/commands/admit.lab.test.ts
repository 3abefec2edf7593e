import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runCli } from "../../lab/cli.ts";
import { ROOT, scratchFile } from "../../lab/folders.ts";
import { startKubernetes } from "../../lab/kubernetes.ts";
import { lacks } from "../../lab/programs.ts";

const EXAMPLE = join(ROOT, "examples/right-sizing");
const CHECKOUT = readFileSync(join(EXAMPLE, "checkout.yaml"), "utf8");

function admit(input: string | object[], recommended: string, ...flags: string[]) {
  const file = scratchFile("recommended.yaml", recommended);
  return runCli(["admit", "-f", "-", "--recommendations", file, ...flags], {
    input: typeof input === "string" ? input : JSON.stringify({ apiVersion: "v1", kind: "List", items: input }),
  });
}

const specOf = (resources?: object) => ({ containers: [{ name: "app", resources }] });
const podOf = (resources?: object) => ({ kind: "Pod", metadata: { name: "web" }, spec: specOf(resources) });
const limitRange = (rule: object) => ({ kind: "LimitRange", spec: { limits: [{ type: "Container", ...rule }] } });

describe("podless admit", () => {
  it("prints for the example what the manual shows", async () => {
    const { code, stdout } = await admit(CHECKOUT, readFileSync(join(EXAMPLE, "recommended.yaml"), "utf8"));
    expect(code).toBe(0);
    expect(stdout).toMatch(/proxy +cpu request +10m +120m +recommended/);
    expect(readFileSync(join(ROOT, "docs/reference/right-sizing.md"), "utf8")).toContain(stdout);
  });

  it("prints the Pod of a CronJob under the ci profile, within the LimitRange beside it", async () => {
    const template = { spec: specOf({ limits: { cpu: 1, memory: "1Gi" } }) };
    const cronJob = { kind: "CronJob", metadata: { name: "nightly" }, spec: { jobTemplate: { spec: { template } } } };
    const flags = ["--profile", "ci", "--mutate-limits", "-o", "json"];
    const objects = [cronJob, limitRange({ max: { memory: "2Gi" } })];
    const pod = JSON.parse((await admit(objects, "app: {requests: {cpu: 12, memory: 3Gi}}", ...flags)).stdout);
    expect(pod).toMatchObject({ kind: "Pod", spec: { priorityClassName: "high-priority-nonpreempting" } });
    expect(pod.spec.containers[0].resources).toEqual({
      requests: { cpu: "10", memory: "2Gi" },
      limits: { memory: "2Gi" },
    });
  });

  it("first fills in a LimitRange's defaults, as the API server does", async () => {
    const objects = [
      podOf(),
      limitRange({ max: { memory: "2Gi" }, defaultRequest: { memory: "1Gi" }, min: { cpu: "50m" } }),
    ];
    const { stdout } = await admit(objects, "app: {requests: {memory: 3Gi}}", "-o", "json");
    expect(JSON.parse(stdout).spec).toEqual(
      specOf({ requests: { cpu: "50m", memory: "2Gi" }, limits: { memory: "2Gi" } }),
    );
  });

  it("changes only one of two containers that share a YAML anchor", async () => {
    const pod =
      "kind: Pod\nmetadata: {labels: {empty: }}\nspec: {containers: [{name: a, resources: &r {requests: {cpu: 1}}}, {name: b, resources: *r}]}";
    const { containers } = JSON.parse(
      (await admit(pod, "a: {requests: {cpu: 2}, limits: }", "-o", "json")).stdout,
    ).spec;
    expect(containers.map(({ resources }: any) => resources.requests.cpu)).toEqual(["2", 1]);
  });

  const template = { spec: specOf({ requests: { cpu: "100m" } }) };
  const cart = { kind: "Deployment", metadata: { name: "cart" }, spec: { template } };
  const rollout = {
    kind: "Rollout",
    metadata: { name: "front" },
    spec: { workloadRef: { kind: "Deployment", name: "cart" } },
  };
  const autoscaler = (kind: string, name: string) => ({
    kind: "HorizontalPodAutoscaler",
    spec: { scaleTargetRef: { kind, name } },
  });
  const keda = (type: string) => ({
    kind: "ScaledObject",
    spec: { scaleTargetRef: { name: "cart" }, triggers: [{ type }] },
  });

  it.each([
    ["an autoscaler of a Rollout that uses its template", [rollout, autoscaler("Rollout", "front")], "100m"],
    ["its own autoscaler, while a Rollout takes over", [rollout, autoscaler("Deployment", "cart")], "100m"],
    ["KEDA on CPU", [keda("cpu")], "100m"],
    ["KEDA on a queue", [keda("aws-sqs-queue")], "400m"],
  ])("gives a Deployment with %s the CPU that is safe", async (_, others, cpu) => {
    const { stdout } = await admit([cart, ...others], "app: {requests: {cpu: 400m}}", "-o", "json");
    expect(JSON.parse(stdout).spec).toEqual(specOf({ requests: { cpu } }));
  });

  it.skipIf(lacks("kubernetes"))("prints for a StatefulSet with claims a Pod that the API server accepts", async () => {
    const containers = [{ name: "app", image: "none", volumeMounts: [{ name: "data", mountPath: "/data" }] }];
    const spec = { template: { spec: { containers } }, volumeClaimTemplates: [{ metadata: { name: "data" } }] };
    const { stdout } = await admit([{ kind: "StatefulSet", metadata: { name: "db" }, spec }], "app: {}", "-o", "json");
    const kube = await startKubernetes();
    const pod = await kube.create(JSON.parse(stdout)).finally(() => kube.stop());
    expect(pod.spec.volumes).toEqual([{ name: "data", persistentVolumeClaim: { claimName: "data-db-0" } }]);
  });

  it("points out a request above its limit, and a recommendation for no container", async () => {
    const { stdout, stderr } = await admit([podOf({ requests: { cpu: 2 }, limits: { cpu: 1 } })], "ap: {}");
    expect(stdout).toContain("Nothing would change");
    expect(stdout).toContain("requests more cpu than its limit");
    expect(stderr).toMatch(/No pod has the container "ap".*Did you mean "app"/);
  });

  it.each([
    [
      CHECKOUT.replace("250m", "250mb"),
      "app: {}",
      [],
      '<stdin>:22:25  spec.template.spec.containers[0].resources.requests.cpu: "250mb"',
    ],
    [CHECKOUT, "app: {cpu: 1}", [], 'recommended.yaml:1:7  app.cpu: unknown field "cpu"'],
    [CHECKOUT, "app: {}", ["-n", "billing"], 'namespace is "shop", but -n says "billing"'],
    [CHECKOUT.replace(" containers:", " container:"), "app: {}", [], "spec.template.spec.containers: is required"],
    ["kind: Service\n", "app: {}", [], "there is no Pod"],
  ])("exits 2 on a mistake (%#)", async (input, recommended, flags, message) => {
    expect(await admit(input, recommended, ...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
