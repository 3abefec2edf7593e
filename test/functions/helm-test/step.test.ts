import { describe, expect, it } from "vitest";
import { MINUTE, SECOND, timestamp } from "../../../shared/base/time.ts";
import { ClusterError } from "../../../shared/kubernetes/errors.ts";
import { CONFIG_MAPS, JOBS, PODS, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { PASSWORD, podHook, releaseIn, storedPhases } from "./releases.ts";
import { inShop, phasesOf, world } from "./world.ts";

const MADE = ["+ConfigMap settings", "+Job job", "+Pod legacy", "+ConfigMap smoke", "+Pod smoke", "+Pod last"];
const ABOUT = "for release shop/demo.v1 with chart hook-sampler@0.1.0";

function installed(options: any = {}, release: any = {}) {
  const made = world(options);
  made.install(release);
  return made;
}

describe("the test chart", () => {
  it.each([
    ["all pass", {}, "SSSSSS", ["-Pod last", "-Pod smoke", "-ConfigMap settings"]],
    ["Pod smoke fails", { "demo-smoke": "Failed" }, "SSSSF-", ["-Pod smoke", "-ConfigMap settings"]],
    ["Pod last fails", { "demo-last": "Failed" }, "SSSSSF", ["-ConfigMap settings", "-Pod smoke"]],
    ["Pod legacy never ends", { "demo-legacy": "hangs" }, "SSF---", ["-ConfigMap settings"]],
    ["Pod legacy vanishes", { "demo-legacy": "vanishes" }, "SSF---", ["-Pod legacy", "-ConfigMap settings"]],
    ["the Job fails", { "demo-job": "Failed" }, "SF----", ["-Job job", "-ConfigMap settings"]],
  ])("leaves what Helm leaves when %s", async (_, fates, phases, deleted) => {
    const { test, story, stored } = installed({ fates });
    const status = await test();
    expect(status.phase).toBe(phases.includes("F") ? "Failed" : "Successful");
    expect([phasesOf(status), storedPhases(stored())]).toEqual([phases, phases]);
    expect(story).toEqual([...MADE.slice(0, phases.replaceAll("-", "").length), ...deleted]);
  });

  it("has Flux's words, and keeps no value and no manifest", async () => {
    const { test, sim } = installed({}, { hooks: [podHook("a")] });
    const message = `Helm test succeeded ${ABOUT}: 1 test hook completed successfully`;
    expect(await test()).toMatchObject({
      message,
      failures: 0,
      conditions: ["Ready", "TestSuccess"].map((type) => ({ type, status: "True", reason: "TestSucceeded", message })),
      testHooks: { a: { phase: "Succeeded", lastStarted: expect.any(String), lastCompleted: expect.any(String) } },
    });
    expect(JSON.stringify([[...sim.store.items.values()], sim.published])).not.toContain(PASSWORD);
  });

  it("is read from a ConfigMap too, and written back there", async () => {
    const { test, cluster } = installed({}, { driver: "configmap" });
    expect(await test()).toMatchObject({ phase: "Successful", release: { driver: "configmap" } });
    expect(cluster.writes.filter(({ verb }) => verb === "update")).toMatchObject([{ what: "ConfigMap" }]);
  });

  it("gives each wait its own timeout, so a run may outlast it and any function", async () => {
    const status = await installed({ takes: 25 * MINUTE }).test({ timeout: "30m" });
    expect(status.phase).toBe("Successful");
  });

  it("runs the rest after a failure with keepGoing, and still fails", async () => {
    const hooks = ["a", "b", "c"].map((name) => podHook(name, { policies: ["hook-succeeded"] }));
    const { test, left } = installed({ fates: { a: "Failed" } }, { hooks });
    const status = await test({ keepGoing: true });
    expect([status.phase, phasesOf(status), left()]).toEqual(["Failed", "FSS", ["Pod a"]]);
  });

  it("leaves Helm's storage alone with writeBack off", async () => {
    const { test, stored } = installed({ helmTest: { writeBack: false } });
    const before = stored();
    expect([(await test()).phase, stored()]).toEqual(["Successful", before]);
  });
});

describe("filters", () => {
  it("select every hook of a name, and an exclusion wins", async () => {
    const { test, stored } = installed();
    await test({ filters: [{ name: "demo-smoke" }, { name: "demo-last" }, { name: "demo-last", exclude: true }] });
    expect(storedPhases(stored())).toBe("---SS-");
  });

  it.each([false, true])("are refused if they name no hook, with exclude %s", async (exclude) => {
    const { test, story } = installed();
    expect(await test({ filters: [{ name: "demo-smok", exclude }] })).toMatchObject({
      phase: "Error",
      trouble: {
        reason: "UnknownHook",
        message: 'the filter "demo-smok" names no test hook. Did you mean "demo-smoke"?',
      },
    });
    expect(story).toEqual([]);
  });

  it("pass when nothing is selected, as in Helm, but say so", async () => {
    const { test, sim } = installed({}, { hooks: null });
    const status = await test();
    expect(status.conditions[1].message).toBe(`Helm test succeeded ${ABOUT}: no test hooks`);
    expect(status).toMatchObject({ phase: "Successful", message: expect.stringMatching(/nothing was tested$/) });
    expect(sim.events.map(({ detailType }) => detailType)).toEqual(["HelmTest NothingTested", "HelmTest Successful"]);
  });

  it("say so too when only a supporting object is left", async () => {
    const { test, sim } = installed();
    expect((await test({ filters: [{ name: "demo-settings" }] })).message).toMatch(
      /1 test hook completed successfully, but no Pod or Job, so nothing was tested$/,
    );
    expect(sim.events.map(({ detailType }) => detailType)).toContain("HelmTest NothingTested");
  });
});

describe.each([
  [
    "demo-legacy",
    PODS,
    (finishedAt: string) => ({
      phase: "Succeeded",
      containerStatuses: [{ name: "c", state: { terminated: { exitCode: 0, finishedAt } } }],
    }),
  ],
  [
    "demo-job",
    JOBS,
    (completionTime: string) => ({ completionTime, conditions: [{ type: "Complete", status: "True" }] }),
  ],
])("%s, which finishes while the cluster is out of reach", (name, resource, statusAt) => {
  it.each([
    [50, "Successful", "completed successfully"],
    [120, "Failed", `${name} took 2m, and the timeout is 1m`],
  ])("after %i s of its minute, is %s", async (seconds, phase, message) => {
    const { test, cluster, sim } = installed({ fates: { [name]: "hangs" } });
    sim.after(10 * SECOND, () => {
      cluster.refuse = () => "Unreachable";
      const madeAt = Date.parse(cluster.peek(resource, inShop(name)).metadata.creationTimestamp);
      sim.after(2 * MINUTE, () => {
        cluster.edit(resource, inShop(name), { status: statusAt(timestamp(madeAt + seconds * SECOND)) });
        cluster.refuse = () => undefined;
      });
    });
    expect(await test({ timeout: "1m", filters: [{ name }] })).toMatchObject({
      phase,
      message: expect.stringContaining(message),
    });
  });
});

describe("an object in the way of a hook that is not deleted first", () => {
  const annotations = { "helm.sh/hook": "test" };
  const manifest = { kind: "ConfigMap", spec: undefined, metadata: { annotations }, data: { a: "new" } };
  const hooks = [podHook("a", { ...manifest, policies: ["hook-failed"] })];

  it("is applied over if it is a hook's, and loses the keys that the chart has dropped", async () => {
    const { test, cluster } = installed({}, { hooks });
    const old = cluster.put(CONFIG_MAPS, { metadata: { ...inShop("a"), annotations }, data: { a: "old", b: "old" } });
    expect((await test()).phase).toBe("Successful");
    const { metadata, data } = cluster.peek(CONFIG_MAPS, inShop("a"));
    expect([metadata.uid, data]).toEqual([old.metadata.uid, { a: "new" }]);
  });

  it("fails the hook and is left alone if it is no hook's", async () => {
    const { test, cluster } = installed({}, { hooks });
    const other = cluster.put(CONFIG_MAPS, { metadata: inShop("a"), data: { a: "in use" } });
    expect(await test()).toMatchObject({ phase: "Failed", message: expect.stringContaining("already exists") });
    expect(cluster.peek(CONFIG_MAPS, inShop("a"))).toEqual(other);
  });

  it("fails the hook if it is a Pod, even a hook's", async () => {
    const { test, cluster } = installed({}, { hooks: [podHook("a", { policies: ["hook-failed"] })] });
    cluster.put(PODS, { metadata: { ...inShop("a"), annotations }, status: { phase: "Succeeded" } });
    expect(await test()).toMatchObject({ phase: "Failed", message: expect.stringContaining("pod a already exists") });
  });
});

describe("what is never a pass", () => {
  it("a leftover Pod that succeeded, which is also not ours to delete", async () => {
    const { test, cluster } = installed({}, { hooks: [podHook("a", { policies: ["hook-succeeded", "hook-failed"] })] });
    const leftover = cluster.put(PODS, { metadata: inShop("a"), status: { phase: "Succeeded" } });
    expect(await test()).toMatchObject({ phase: "Failed", message: expect.stringContaining("pod a already exists") });
    expect(cluster.peek(PODS, inShop("a"))).toEqual(leftover);
  });

  it("a Pod that someone replaced with one that succeeded", async () => {
    const { test, cluster, sim } = installed({ fates: { a: "hangs" } }, { hooks: [podHook("a")] });
    sim.after(9 * SECOND, () => cluster.put(PODS, { metadata: inShop("a"), status: { phase: "Succeeded" } }));
    expect(await test()).toMatchObject({ phase: "Failed", message: expect.stringContaining("was replaced") });
  });

  it("a Pod that exits with 0 because it is being deleted", async () => {
    const hooks = [podHook("a", { metadata: { finalizers: ["kubelet"] } })];
    const { test, cluster, sim } = installed({ takes: 10 * SECOND }, { hooks });
    sim.after(9.9 * SECOND, () =>
      cluster.delete(PODS, inShop("a"), { uid: cluster.peek(PODS, inShop("a")).metadata.uid }),
    );
    expect(await test()).toMatchObject({ phase: "Failed", message: expect.stringContaining("was deleted") });
  });

  it("an earlier Succeeded in storage, or a status in the manifest", async () => {
    const last_run = { started_at: "2020-01-01T00:00:00Z", completed_at: "2020-01-01T00:00:01Z", phase: "Succeeded" };
    const hooks = ["a", "b"].map((name) => ({ ...podHook(name, { status: { phase: "Succeeded" } }), last_run }));
    const status = await installed({ fates: { a: "hangs" } }, { hooks }).test({ timeout: "10s" });
    expect([status.message, phasesOf(status)]).toEqual([
      `Helm test failed ${ABOUT}: timed out after 10s waiting for pod a`,
      "F-",
    ]);
  });

  it("a run that is stopped, whose running hook is deleted", async () => {
    const { start, sim, left, stored } = installed({ fates: { "demo-legacy": "hangs" } });
    const id = await start();
    sim.after(MINUTE, () => sim.stop(id));
    await sim.runUntil();
    expect(sim.run(id)!.status).toMatchObject({ phase: "Inconclusive", failures: 0 });
    expect([phasesOf(sim.run(id)!.status), left(), storedPhases(stored())]).toEqual(["SSU---", ["Job job"], "------"]);
  });
});

describe("an old object with before-hook-creation", () => {
  it("is deleted, awaited and made once, though every message comes twice", async () => {
    const { start, cluster, sim, story } = installed({}, { hooks: [podHook("a")] });
    cluster.put(PODS, { metadata: { ...inShop("a"), finalizers: ["slow"] }, status: { phase: "Succeeded" } });
    const send = sim.send.bind(sim);
    sim.send = (...args) => [1, 2].forEach(() => send(...args));
    const id = await start();
    await sim.runFor(MINUTE);
    expect([cluster.peek(PODS, inShop("a")).metadata.deletionTimestamp, story]).toEqual([expect.any(String), []]);
    cluster.remove(PODS, inShop("a"));
    await sim.runUntil();
    expect([sim.run(id)!.status.phase, story]).toEqual(["Successful", ["+Pod a"]]);
  });

  it("is an Error if it will not go", async () => {
    const { test, cluster } = installed({}, { hooks: [podHook("a")] });
    cluster.put(PODS, { metadata: { ...inShop("a"), finalizers: ["stuck"] } });
    expect(await test()).toMatchObject({ phase: "Error", message: expect.stringContaining("still there 5m after") });
  });
});

describe("logs", () => {
  it("of a failing Pod with hook-failed are saved before it is deleted", async () => {
    const { test, left } = installed(
      { fates: { a: "Failed" } },
      { hooks: [podHook("a", { policies: ["hook-failed"] })] },
    );
    expect((await test()).hooks[0].logs).toEqual([{ pod: "a", container: "check", text: "output of a\n" }]);
    expect(left()).toEqual([]);
  });

  it("of a Job come from its own Pods, and not from an earlier Job's", async () => {
    const { test, cluster } = installed({ fates: { "demo-job": "Failed" } });
    const podOf = (name: string, uid: string) =>
      cluster.put(PODS, {
        metadata: { ...inShop(name), labels: { "job-name": "demo-job", "batch.kubernetes.io/controller-uid": uid } },
        spec: { containers: [{ name: "check" }] },
      });
    podOf("old", "another");
    cluster.observers.push(({ before, after }) => !before && after?.kind === "Job" && podOf("new", after.metadata.uid));
    expect((await test()).hooks[1].logs).toMatchObject([{ pod: "new", text: "output of new\n" }]);
  });

  it("keep their end, and fit in the run, with room left for a late failure", async () => {
    const hooks = Array.from({ length: 30 }, (_, weight) => podHook(`p${weight}`, { weight }));
    const { test, cluster } = installed({ takes: 1, fates: { p29: "Failed" } }, { hooks });
    cluster.onRequest("GET", /log/, () => ({ body: `${"\u0001😀".repeat(20_000)}the end` }));
    const status = await test();
    expect(status.hooks[29].logs[0].text).toMatch(/^…[^\p{Surrogate}]{1000,}the end$/u);
    expect(Buffer.byteLength(JSON.stringify(status))).toBeLessThan(80_000);
  });

  it("that cannot be had say why, and change no verdict", async () => {
    const { test, cluster } = installed({}, { hooks: [podHook("a")] });
    cluster.onRequest("GET", /log/, () => ({ status: 500 }));
    expect(await test()).toMatchObject({
      phase: "Successful",
      hooks: [{ logs: [{ text: expect.stringMatching(/no log.*500/) }] }],
    });
  });
});

describe("a release that changes", () => {
  it("by an upgrade is abandoned, and its old revision is left as Helm wrote it", async () => {
    const { start, sim, upgrade, stored, left } = installed({ fates: { "demo-legacy": "hangs" } });
    const id = await start();
    await sim.runFor(MINUTE);
    upgrade(2);
    const superseded = stored();
    await sim.runUntil();
    expect(sim.run(id)!.status).toMatchObject({
      phase: "Inconclusive",
      message: `Helm test abandoned ${ABOUT}: release mismatch: tested release shop/demo.v1 != current release shop/demo.v2`,
    });
    expect([stored(), left()]).toEqual([superseded, ["Job job"]]);
  });

  it("between the last read and the write-back is not written over", async () => {
    const { test, cluster, upgrade, stored } = installed();
    cluster.refuse = ({ verb }) => {
      if (verb === "update" && !stored(2)) upgrade(2);
      return undefined;
    };
    expect((await test()).phase).toBe("Inconclusive");
    expect(releaseIn(stored()).info.status).toBe("superseded");
  });

  it("by being installed again, under the same revision, is abandoned", async () => {
    const { test, sim, install } = installed({ takes: MINUTE });
    sim.after(30 * SECOND, install);
    expect(await test()).toMatchObject({ phase: "Inconclusive", message: expect.stringContaining("uninstalled") });
  });

  it("is waited for while it is pending, for as long as the timeout", async () => {
    const { test, sim, cluster, stored } = installed({}, { status: "pending-install" });
    expect((await test({ timeout: "1m" })).message).toMatch(/revision 1 is pending-install, and has been for 1m$/);
    sim.after(MINUTE, () => cluster.edit(SECRETS, stored().metadata, { metadata: { labels: { status: "deployed" } } }));
    expect((await test()).phase).toBe("Successful");
  });

  it("is tested at a pinned revision or not at all", async () => {
    const { test, install, story } = installed({}, { version: 9, status: "superseded" });
    install({ version: 10 });
    expect((await test({ revision: 9 })).phase).toBe("Inconclusive");
    expect(await test({ revision: 11 })).toMatchObject({
      phase: "Error",
      failures: 1,
      trouble: { reason: "ReleaseMismatch" },
    });
    expect(story).toEqual([]);
    expect((await test({ revision: 10 })).phase).toBe("Successful");
  });
});

describe("bad input is an Error that names the cause, and leaves the storage as it was", () => {
  const bad = (manifest: any) => ({ hooks: [podHook("a"), podHook("b", manifest)] });
  const text = (manifest: string) => ({ hooks: [{ ...podHook("b"), manifest }] });
  it.each([
    [{ name: "other" }, {}, 'no latest release: required for test: release "demo" is not found in namespace "shop"'],
    [{ status: "uninstalled" }, {}, 'release "demo" is uninstalled'],
    [{ payload: btoa(`{"${PASSWORD}`) }, {}, "Secret shop/sh.helm.release.v1.demo.v1: it is not the JSON of a release"],
    [{ namespace: "billing", storageNamespace: "shop" }, {}, 'the stored release is for namespace "billing"'],
    [{ storageNamespace: "other" }, { storageNamespace: "other" }, "crossNamespaceFrom does not list"],
    [bad({ metadata: { namespace: "kube-system" } }), {}, 'hook "b" is for namespace "kube-system"'],
    [bad({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRoleBinding" }), {}, "kinds does not allow"],
    [bad({ apiVersion: "example.com/v1" }), {}, "kinds does not allow"],
    [bad({ kind: "List", items: [] }), {}, "kinds does not allow"],
    [bad({ metadata: { name: "../../billing/pods/b" } }), {}, "must be one object with"],
    [text(`${podHook("b").manifest}\n---\n${podHook("c").manifest}`), {}, "must be one object with"],
    [text(`a: [${PASSWORD}`), {}, "not valid YAML"],
    [text("a: &a [*a]"), {}, "not valid YAML"],
    [{ hooks: Array.from({ length: 101 }, () => podHook("a")) }, {}, "101 test hooks, and the limit is 100"],
  ])("case %#", async (release, spec, cause) => {
    const { test, cluster } = installed({}, release);
    const status = await test(spec);
    expect(status).toMatchObject({ phase: "Error", message: expect.stringContaining(cause) });
    expect(JSON.stringify(status)).not.toContain(PASSWORD);
    expect(cluster.writes).toEqual([]);
  });

  it.each([
    ["list", "Secret", "list secrets"],
    ["get", "Secret", "get secrets"],
    ["update", "Secret", "update secrets"],
    ["create", "Job", "create jobs.batch"],
    ["get", "Pod", "get pods"],
    ["delete", "Pod", "delete pods"],
  ])("no right to %s a %s", async (verb, what, named) => {
    const { test, cluster, stored, left } = installed();
    const before = stored();
    cluster.refuse = (call) => (call.verb === verb && call.what === what ? "Forbidden" : undefined);
    expect(await test()).toMatchObject({ phase: "Error", message: expect.stringContaining(`cannot ${named}`) });
    expect(stored()).toEqual(before);
    expect(left()).not.toContain("ConfigMap settings");
  });

  it("no right to delete, which shows only in the clean-up", async () => {
    const { test, cluster } = installed({}, { hooks: [podHook("a", { policies: ["hook-succeeded"] })] });
    cluster.refuse = ({ verb }) => (verb === "delete" ? "Forbidden" : undefined);
    expect(await test()).toMatchObject({ phase: "Error", message: expect.stringContaining("cannot delete pods") });
  });

  it("a hook that is moved to another namespace after the test began", async () => {
    const { test, cluster, sim, stored } = installed({ takes: MINUTE }, bad({}));
    const edited = world().install(bad({ metadata: { namespace: "billing" } }));
    sim.after(30 * SECOND, () => cluster.edit(SECRETS, stored().metadata, { data: edited.data }));
    expect((await test()).message).toContain('is for namespace "billing"');
  });
});

it.each([
  ["Invalid", "Failed"],
  ["Forbidden", "Error"],
] as const)("hides the values that a cluster quotes when it finds a hook %s", async (reason, phase) => {
  const { test, cluster } = installed({}, { hooks: [podHook("a", { metadata: { labels: { verb: "create" } } })] });
  cluster.create = () =>
    Promise.reject(new ClusterError("prod", reason, `no ${PASSWORD} here`, { action: "create pods" }));
  expect(await test()).toMatchObject({
    phase,
    message: expect.stringMatching(/cannot create pods: no \[hidden\] here$/),
  });
});

it("keeps a finished Job long enough to see it, and is not tripped up by it next time", async () => {
  const job = { apiVersion: "batch/v1", kind: "Job", spec: { ttlSecondsAfterFinished: 0 }, policies: ["hook-failed"] };
  const { test, cluster } = installed({}, { hooks: [podHook("a", job)] });
  expect([(await test()).phase, (await test()).phase]).toEqual(["Successful", "Successful"]);
  expect(cluster.peek(JOBS, inShop("a")).spec.ttlSecondsAfterFinished).toBe(120);
});

it("makes a second run wait for the first", async () => {
  const { start, sim } = installed({ takes: MINUTE });
  const first = await start();
  await sim.runFor(SECOND);
  const second = await start();
  await sim.runFor(MINUTE);
  expect(sim.run(second)!.status).toMatchObject({ phase: "Pending", message: `waiting for ${first} to end` });
  await sim.runUntil();
  expect(sim.runs("HelmTest").map(({ status }) => status.phase)).toEqual(["Successful", "Successful"]);
});
