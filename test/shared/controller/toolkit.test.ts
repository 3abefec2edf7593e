import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { listServed, readChanged } from "../../../shared/controller/discovery.ts";
import { mirrorRun } from "../../../shared/controller/mirror.ts";
import { analysisRunKind } from "../../../shared/kinds/analysis-run/kind.ts";
import type { RunId } from "../../../shared/kinds/run.ts";
import { applyMergePatch, replacementPatch, wouldChange } from "../../../shared/kubernetes/patch.ts";
import { ANALYSIS_RUNS, NODES } from "../../../shared/kubernetes/resources.ts";
import { FakeCluster } from "../../simulation/fake-cluster.ts";
import { namesOf, prodConfig, recordingLog } from "../kubernetes/local.ts";

const CANARY = { namespace: "shop", name: "canary" };
const scope = { resource: ANALYSIS_RUNS, namespaces: ["billing", "shop"] };

function setUp() {
  const cluster = new FakeCluster();
  const object = cluster.put(ANALYSIS_RUNS, { metadata: CANARY, status: { phase: "Pending", message: "old" } });
  return { cluster, object, context: { config: prodConfig(), log: recordingLog() } };
}

describe("a mirror", () => {
  function mirroring(readRun: () => Promise<string> | string) {
    const { cluster, object } = setUp();
    const context: any = {
      cluster: async () => cluster,
      runs: { get: async () => ({ status: { phase: await readRun() } }) },
    };
    const run = { id: "prod/shop/AnalysisRun/canary/1" as RunId, source: { ...ANALYSIS_RUNS, ...object.metadata } };
    const mirror = () =>
      mirrorRun(context, analysisRunKind, run, ANALYSIS_RUNS, (latest, { status }) => ({
        status: replacementPatch(status, latest.status),
      }));
    return { cluster, mirror, status: () => cluster.peek(ANALYSIS_RUNS, CANARY).status };
  }

  it("writes the run's status once", async () => {
    const { cluster, mirror, status } = mirroring(() => "Running");
    expect([(await mirror()).outcome, (await mirror()).outcome]).toEqual(["patched", "unchanged"]);
    expect(status()).toEqual({ phase: "Running" });
    expect(cluster.writes).toHaveLength(1);
  });

  it("that is overtaken does not take the object backwards", async () => {
    let reads = 0;
    const { mirror, status } = mirroring(async () => (++reads > 1 ? "Failed" : (await mirror(), "Running")));
    expect((await mirror()).outcome).toBe("unchanged");
    expect(status()).toEqual({ phase: "Failed" });
  });

  it("does not land on a namesake that appears between its read and its write", async () => {
    const { cluster, mirror, status } = mirroring(
      () => (cluster.put(ANALYSIS_RUNS, { metadata: CANARY }), "Successful"),
    );
    expect(await mirror()).toEqual({ outcome: "gone" });
    expect(status()).toBeUndefined();
  });

  it("gives up on an object that never holds still", async () => {
    let edits = 0;
    const { cluster, mirror } = mirroring(
      () => (cluster.edit(ANALYSIS_RUNS, CANARY, { spec: { edits: ++edits } }), "Running"),
    );
    await expect(mirror()).rejects.toMatchObject({ reason: "Conflict" });
  });
});

describe("a merge patch", () => {
  const key = fc.constantFrom("a", "b", "constructor", "__proto__");
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 3 },
      fc.nat(2),
      fc.array(fc.nat(2)),
      fc.array(fc.tuple(key, tie("tree"))).map(Object.fromEntries),
    ),
  }));

  it("made by `replacing` leaves exactly what was wanted", () => {
    const property = fc.property(tree, tree, (current, wanted) => {
      const object: any = { status: applyMergePatch(current, replacementPatch(current, wanted)) };
      return (
        !wouldChange(object, { status: replacementPatch(object.status, wanted) }) &&
        !wouldChange({ status: wanted } as any, { status: replacementPatch(wanted, object.status) })
      );
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("a resync's list", () => {
  it("reports a missing CRD once", async () => {
    const { cluster, context } = setUp();
    cluster.notServed.add("AnalysisRun");
    for (let ticks = 0; ticks < 3; ticks++) expect(await namesOf(listServed(context, cluster, scope))).toEqual([]);
    expect(context.log.lines).toEqual([
      'cluster "prod" does not serve analysisruns.argoproj.io. Is its CRD installed?',
    ]);
  });

  it("goes on past a forbidden namespace, and then fails", async () => {
    const { cluster, context } = setUp();
    cluster.refuse = ({ namespace }) => (namespace === "billing" ? "Forbidden" : undefined);
    const objects = listServed(context, cluster, scope)[Symbol.asyncIterator]();
    expect((await objects.next()).value.metadata.name).toBe("canary");
    await expect(objects.next()).rejects.toMatchObject({ reason: "Forbidden" });
  });
});

describe("a hint", () => {
  const hint = (object = {}, before?: { exists: boolean; resourceVersion?: string }) =>
    ({ type: "changed", cluster: "prod", object: { ...ANALYSIS_RUNS, ...CANARY, ...object }, before }) as const;

  it.each([
    ["of a create that is stored", {}, { exists: false }, false],
    ["of a create that is not", { name: "new" }, { exists: false }, true],
    ["of an update that is stored", {}, { exists: true, resourceVersion: "0" }, false],
    ["of an update or a delete that is not", {}, { exists: true, resourceVersion: "1" }, true],
    ["of a delete that is stored", { name: "gone" }, { exists: true, resourceVersion: "1" }, false],
    ["from a forwarder", { name: "gone" }, undefined, false],
  ])("%s is told from the others", async (_, object, before, early) => {
    const { cluster, context } = setUp();
    expect(await readChanged(context, cluster, scope, hint(object, before))).toMatchObject({ early });
  });

  it.each([
    { kind: "Rollout" },
    { apiVersion: "other.dev/v1alpha1" },
    { namespace: "kube-system" },
    { namespace: "" },
    { name: "../secrets" },
  ])("with %j causes no call", async (object) => {
    const { cluster, context } = setUp();
    expect(await readChanged(context, cluster, scope, hint(object))).toBeUndefined();
    expect(cluster.calls).toEqual([]);
  });

  it("may give an empty namespace for an object that has none", async () => {
    const { cluster, context } = setUp();
    const node = cluster.put(NODES, { metadata: { name: "a" } });
    const reading = await readChanged(
      context,
      cluster,
      { ...scope, resource: NODES },
      hint({ ...NODES, namespace: "", name: "a" }),
    );
    expect(reading?.object).toEqual(node);
  });
});
