import { describe, expect, it } from "vitest";
import { helmTestDefinition } from "../../../functions/helm-test/definition.ts";
import { plannedName } from "../../../functions/helm-test/helm-release.ts";
import { checkHook } from "../../../functions/helm-test/rules/manifest.ts";
import { redact } from "../../../shared/helm/manifest.ts";
import { hookStateOf } from "../../../functions/helm-test/rules/progress.ts";
import { renderedHooks, selectHooks } from "../../../functions/helm-test/rules/select.ts";
import { hookOf } from "../../../shared/helm/hook.ts";
import { NO_FAILURES, summarize, testHooksOf } from "../../../functions/helm-test/rules/verdict.ts";
import { configSchema } from "../../../shared/config/config.ts";
import { hookResources } from "../../../shared/helm/hook-kinds.ts";
import { helmTestKind } from "../../../shared/kinds/helm-test/kind.ts";
import { podHook } from "./releases.ts";

const bounds = { namespace: "shop", kinds: hookResources() };

describe("a rendered object", () => {
  const annotated = (annotations: object, kind = "Pod") => ({ kind, metadata: { name: "a", annotations } });

  it.each([
    ["test", ["test"]],
    [" Test-Success , post-install", ["test", "post-install"]],
    ["test,test-failure", undefined],
    ["", undefined],
  ])("with the hook annotation %j has the events %j", (text, events) => {
    expect(hookOf(annotated({ "helm.sh/hook": text }))?.events).toEqual(events);
  });

  it.each(Object.entries({ "-5": -5, "+7": 7, "010": 10, "1.5": 0, " 3": 0, heavy: 0 }))(
    "with the weight %j weighs %i",
    (text, weight) => {
      expect(hookOf(annotated({ "helm.sh/hook": "test", "helm.sh/hook-weight": text }))?.weight).toBe(weight);
    },
  );

  it("runs after a ConfigMap of the same name and weight, wherever it stood", () => {
    const objects = ["Job", "Pod", "ConfigMap"].map((kind) => annotated({ "helm.sh/hook": "test" }, kind));
    expect(selectHooks(renderedHooks(objects)).map(({ kind }) => kind)).toEqual(["ConfigMap", "Pod", "Job"]);
  });
});

it("orders hooks by numeric weight, then by the bytes of their names", () => {
  const hooks = Object.entries({ z: 10, ab: 2, "a.b": 2, "a-b": 2, y: -1 }).map(([name, weight]) =>
    podHook(name, { weight }),
  );
  expect(selectHooks(hooks).map(({ name }) => name)).toEqual(["y", "a-b", "a.b", "ab", "z"]);
});

it("reads a manifest's YAML as Kubernetes does", () => {
  const manifest = `# A comment\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {k: old, k: new}}
base: &base {mode: 0644, flag: yes}\ndata: {<<: *base, day: 2030-01-01, time: 12:30}\n---\n`;
  expect(checkHook({ ...podHook("a"), manifest }, bounds).manifest).toMatchObject({
    metadata: { labels: { k: "new" } },
    data: { mode: 420, flag: true, day: "2030-01-01", time: "12:30" },
  });
});

it.each([
  [undefined, ["before-hook-creation"]],
  [["hook-failed"], ["hook-failed"]],
  [["never"], []],
])("takes the delete policies %j for %j", (policies, expected) => {
  expect(checkHook(podHook("a", { policies }), bounds).hook.deletePolicies).toEqual(expected);
});

it.each([
  [
    "Pod",
    { phase: "Pending", containerStatuses: [{ name: "c", state: { waiting: { reason: "ErrImagePull" } } }] },
    "Running",
    "ErrImagePull",
  ],
  [
    "Pod",
    {
      phase: "Failed",
      containerStatuses: [{ name: "c", state: { terminated: { exitCode: 137, reason: "OOMKilled" } } }],
    },
    "Failed",
    "pod a failed: container c exited with code 137 (OOMKilled)",
  ],
  ["Pod", { phase: "Failed", reason: "Evicted" }, "Failed", "pod a failed: Evicted"],
  ["Pod", { phase: "Unknown" }, "Running", undefined],
  ["Job", { succeeded: 1, conditions: [{ type: "Complete", status: "False" }] }, "Running", undefined],
  [
    "Job",
    { conditions: [{ type: "Failed", status: "True", reason: "DeadlineExceeded" }] },
    "Failed",
    "job a failed: DeadlineExceeded",
  ],
])("judges a %s with %j", (kind, status, phase, message) => {
  expect(hookStateOf({ kind, name: "a", uid: "1" } as any, { metadata: { uid: "1" }, status } as any)).toEqual({
    phase,
    message,
  });
});

it.each([
  ['data[pin]: Invalid value: "1234": too short', "data[pin]: Invalid value: [hidden]: too short"],
  ['Invalid value: "cut off in the midd…', "Invalid value: [hidden]"],
  ['spec: Invalid value: core.Env{Value:"abc"}: no', "spec: Invalid value: [hidden]"],
  ['webhook denied "checkout": found two\\nlines', 'webhook denied "checkout": found [hidden]'],
])("redacts %j", (message, expected) => {
  const manifest = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "checkout" },
    stringData: { a: "two\nlines", b: "checkout" },
  };
  expect(redact(message, manifest)).toBe(expected);
});

describe("Flux's shape", () => {
  const condition = (type: string, observedGeneration: number) => ({
    type,
    status: "True",
    reason: type,
    message: "",
    observedGeneration,
  });

  it.each([
    [2, { status: "False", reason: "Remediated" }],
    [1, { status: "True", reason: "TestSuccess" }],
  ])("lets a Remediated of generation %i decide Ready only if it is current", (generation, ready) => {
    const conditions = [condition("Released", 2), condition("Remediated", generation)];
    const flux = { generation: 2, conditions, counters: NO_FAILURES, ignoreFailures: false } as any;
    expect(summarize(flux, condition("TestSuccess", 2))[0]).toMatchObject({ type: "Ready", ...ready });
  });

  it("does not let a hook hide its namesake's failure", () => {
    expect(testHooksOf(["Failed", "Succeeded"].map((phase): any => ({ name: "a", phase })))).toEqual({
      a: { phase: "Failed" },
    });
  });

  it("shortens a long release name", () => {
    const name = "release-name-with-very-long-name-which-is-longer-than-53-characters";
    expect(plannedName({ metadata: { name } } as any, { spec: {} } as any)).toMatch(
      /^release-name-with-very-long-name-which-i-[0-9a-f]{12}$/,
    );
  });
});

it.each([
  [{}, "spec.release: is required"],
  [{ release: "a,owner=x" }, "spec.release: must be a release's name"],
  [{ release: "a", timeout: 30 }, 'Did you mean "30s"?'],
  [{ release: "a", flux: {} }, 'unknown field "flux"'],
  [{ release: "a", manifests: [], revision: 1 }, "spec.revision: is about release storage"],
])("refuses the request %j", (spec, problem) => {
  expect(() => helmTestKind.accept!(spec)).toThrow(problem);
});

it("has no right to make or delete anything in a namespace that it only reads releases from", () => {
  const config = configSchema.parse({
    clusters: { prod: { namespaces: ["shop"], helmTest: { crossNamespaceFrom: ["flux-system"], writeBack: false } } },
  });
  const rights = helmTestDefinition.kubernetes!(config.clusters.prod!, config).filter(({ namespaces }) =>
    namespaces.includes("flux-system"),
  );
  expect(rights.map(({ resource, verbs }) => `${resource.plural} ${verbs.join()}`)).toEqual([
    "helmreleases get,list,watch,patch",
    "secrets get,list",
    "configmaps get,list",
    "events create",
  ]);
});
