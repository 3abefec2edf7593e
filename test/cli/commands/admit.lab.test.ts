import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runCli } from "../../lab/cli.ts";
import { ROOT, scratchFile } from "../../lab/folders.ts";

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
