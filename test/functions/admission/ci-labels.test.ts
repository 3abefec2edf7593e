import { describe, expect, it } from "vitest";
import { BUILDS } from "../../../functions/admission/definition.ts";
import { podOf, webhook } from "./webhook.ts";

const settings = { profile: "ci" };
const recommended = { test: { cpu: "2" } };
const label = (name: string) => `ci.openshift.io/metadata.${name}`;

describe("a Build's pod", () => {
  const pod = (labels?: object) =>
    podOf(
      { containers: [{ name: "test" }] },
      { name: "src-build", labels, annotations: { "openshift.io/build.name": "src" } },
    );
  const labels = { [label("org")]: "o", [label("repo")]: "r", [label("branch")]: "b", other: "x" };

  it("gets the labels that it lacks, and is sized by them", async () => {
    const { admit, cluster } = await webhook({ settings, recommended, key: "-/CI/o/r/own////src-build" });
    cluster.put(BUILDS, { metadata: { namespace: "shop", name: "src", labels } });
    const { after, resources } = await admit(pod({ [label("branch")]: "own" }));
    const { other: _, ...copied } = labels;
    expect(after.metadata.labels).toEqual({ ...copied, [label("branch")]: "own", "created-by-ci": "true" });
    expect(resources).toEqual({ requests: { cpu: "2" } });
    expect((await admit(after)).patch).toEqual([]);
    expect((await admit(pod())).after.metadata.labels).toEqual({ ...copied, "created-by-ci": "true" });
  });

  it("is left as it is if the Build is missing, or cannot be read", async () => {
    const { admit, cluster } = await webhook({ settings, recommended });
    expect(await admit(pod())).toMatchObject({ patch: [], warnings: [expect.stringContaining("Build was not found")] });
    cluster.refuse = () => "Forbidden";
    expect(await admit(pod())).toMatchObject({ patch: [], warnings: [expect.stringContaining("a fault")] });
  });

  it("costs no call without the ci profile", async () => {
    const { admit, cluster } = await webhook({ recommended });
    await admit(pod());
    expect(cluster.calls).toEqual([]);
  });
});

describe("a rehearsal", () => {
  const labels = {
    "created-by-prow": "true",
    "ci.openshift.io/rehearse": "123",
    "ci.openshift.io/rehearse.context": "unit",
    "prow.k8s.io/refs.repo": "release",
  };
  const pod = (env: object, name = "test") => {
    const variables = Object.entries(env).map(([key, value]) => ({ name: key, value }));
    return podOf({ containers: [{ name, env: variables, resources: { requests: { cpu: "12" } } }] }, { labels });
  };
  const spec = (branch: string) => `tests: []\nzz_generated_metadata:\n  org: o\n  repo: r\n  branch: ${branch}\n`;

  it("is labelled and sized as the job that it rehearses", async () => {
    const { admit } = await webhook({
      settings,
      recommended: { test: { memory: "1Gi" } },
      key: "-/CI/o/r/4.10//unit//",
    });
    const { after, resources } = await admit(pod({ CONFIG_SPEC: spec("4.10") }));
    expect(after.metadata.labels).toMatchObject({
      "prow.k8s.io/context": "unit",
      "prow.k8s.io/refs.org": "o",
      "prow.k8s.io/refs.repo": "r",
      "prow.k8s.io/refs.base_ref": "4.10",
    });
    expect(resources.requests.memory).toBe("1Gi");
    expect((await admit(after)).patch).toEqual([]);
  });

  it("keeps its labels, and is still sized, if it does not run ci-operator", async () => {
    const { admit } = await webhook({ settings });
    const { after, resources } = await admit(pod({ ENTRYPOINT_OPTIONS: '{"args":["make"]}' }));
    expect([after.metadata.labels, resources.requests.cpu]).toEqual([labels, "10"]);
  });

  it.each([
    [pod({}, "other"), 'no container "test"'],
    [pod({}), "no CONFIG_SPEC"],
    [pod({ ENTRYPOINT_OPTIONS: '{"args":["ci-operator"]}' }), "no CONFIG_SPEC"],
    [pod({ ENTRYPOINT_OPTIONS: "{" }), "no CONFIG_SPEC"],
    [pod({ CONFIG_SPEC: "a: [" }), "not a YAML mapping"],
    [pod({ CONFIG_SPEC: "- a" }), "not a YAML mapping"],
    [pod({ CONFIG_SPEC: "#".repeat(300_000) }), "over 256 KiB"],
    [pod({ CONFIG_SPEC: spec("release/1.0") }), "cannot be a label's value"],
  ])("is left as it is if what it tests cannot be told (%#)", async (object, warning) => {
    const { admit } = await webhook({ settings });
    expect(await admit(object)).toMatchObject({ patch: [], warnings: [expect.stringContaining(warning)] });
  });
});
