import { describe, expect, it } from "vitest";
import { ANALYSIS_TEMPLATES, JOBS, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { keyOf } from "../../../shared/kinds/run.ts";
import { HOUR, MINUTE } from "../../../shared/base/time.ts";
import { podHook } from "../helm-test/releases.ts";
import { A, B, syncedAt } from "../stage-health/objects.ts";
import { ERRORS, jobHook, phasesOf, SMOKE, SURVIVES, SYNCED } from "./objects.ts";
import { errorRate, world } from "./world.ts";

type Made = ReturnType<typeof world>;

describe("a good release", () => {
  it("passes every step, each in a run of its own kind, with one final event", async () => {
    const { sim, nodes, start, finish, childrenOf } = world();
    const id = await start({}, { labels: { team: "payments" } });
    expect(await finish(id)).toMatchObject({ phase: "Successful", message: "4 steps passed" });

    const [synced, smoke, errors, survives] = childrenOf(id);
    expect(childrenOf(id).map((child) => keyOf(child.id).kind)).toEqual([
      "StageHealth",
      "HelmTest",
      "AnalysisRun",
      "Drill",
    ]);
    expect(smoke!.createdAt).toBeGreaterThan(synced!.endedAt!);
    expect(errors!.createdAt).toBeLessThan(smoke!.endedAt!);
    expect(survives!.createdAt).toBeGreaterThan(errors!.endedAt!);
    expect(nodes.removed).toHaveLength(1);
    expect(sim.events.filter(({ detail }) => detail.runId === id)).toMatchObject([
      { detailType: "Verification Successful", detail: { revision: A, labels: { team: "payments" } } },
    ]);
  });

  it("is not looked at while a step runs, but is when it ends", async () => {
    const { sim, cluster, start, reach, childrenOf } = world();
    cluster.put(ANALYSIS_TEMPLATES, errorRate({ count: 21 }));
    const id = await start({ steps: [ERRORS, SMOKE] });
    await reach(id, "errors");
    const { revision } = sim.store.items.get(id)!;
    await sim.runFor(9 * MINUTE);
    expect(sim.store.items.get(id)!.revision).toBe(revision);
    await reach(id, "smoke");
    const [errors, smoke] = childrenOf(id);
    expect(smoke!.createdAt - errors!.endedAt!).toBeLessThan(1000);
  });

  it("needs no cluster for analyses whose templates were given", async () => {
    const { cluster, start, finish } = world();
    const status = await finish(start({ steps: [ERRORS], templates: [errorRate()] }, {}, "-"));
    expect([status.phase, cluster.calls]).toEqual(["Successful", []]);
  });
});

describe("a bad release", () => {
  it.each<[string, (made: Made) => unknown, string, RegExp, string]>([
    [
      "is unhealthy",
      (made) => made.editApplication({ health: { status: "Degraded" } }),
      "Failed",
      /^step "synced" failed: Unhealthy: Application "checkout".*Degraded/,
      "synced:Failed smoke:Skipped errors:Skipped survives:Skipped",
    ],
    [
      "was never synced",
      (made) => made.editApplication(syncedAt(B)),
      "Inconclusive",
      /^step "synced" was inconclusive: .* is at b+, not a+/,
      "synced:Inconclusive smoke:Skipped errors:Skipped survives:Skipped",
    ],
    [
      "fails its test",
      (made) => (made.release.test = "Failed"),
      "Failed",
      /^step "smoke" failed: .*BackoffLimitExceeded/,
      "synced:Successful smoke:Failed errors:Inconclusive survives:Skipped",
    ],
    [
      "has errors",
      (made) => Object.assign(made.release, { errors: 7, test: "hangs" }),
      "Failed",
      /^step "errors" failed: Metric "errors" assessed Failed/,
      "synced:Successful smoke:Inconclusive errors:Failed survives:Skipped",
    ],
    [
      "cannot be measured",
      (made) => (made.release.errors = new Error("connection refused")),
      "Error",
      /^step "errors" ended in an error: .*connection refused/,
      "synced:Successful smoke:Successful errors:Error survives:Skipped",
    ],
    [
      "does not come back after a drill",
      (made) => (made.nodes.takes.machineStart = Infinity),
      "Failed",
      /^step "survives" failed: .*recover/,
      "synced:Successful smoke:Successful errors:Successful survives:Failed",
    ],
  ])("that %s stops at that step, and the verdict names it", async (_, spoil, phase, message, steps) => {
    const made = world();
    spoil(made);
    const id = await made.start();
    await made.sim.runFor(HOUR);
    const { status } = made.sim.run(id)!;
    expect(status).toMatchObject({ phase, message: expect.stringMatching(message) });
    expect(phasesOf(status)).toBe(steps);
    expect(made.childrenOf(id)).toHaveLength(status.steps.filter((step: any) => step.phase !== "Skipped").length);
    expect(made.cluster.all(JOBS)).toEqual([]);
  });
});

describe("a step that showed nothing is no pass", () => {
  const groups = [{ karpenter: "default" }];

  it.each([
    ["a dry run", { groups }, /every check passed/],
    ["outside its window", { groups, dryRun: false, windows: [{ days: ["Sat"] }] }, /window/],
    ["of a group that has not opted in", { dryRun: false }, /no group "default" has opted in/],
  ])("a drill that is %s", async (_, chaos, cause) => {
    const { nodes, start, finish } = world({ settings: { chaos } });
    const status = await finish(start({ steps: [SURVIVES] }));
    expect(status.phase).toBe("Inconclusive");
    expect(status.message).toMatch(cause);
    expect(nodes.evicted).toEqual([]);
  });

  const settings = podHook("settings", { kind: "ConfigMap", spec: undefined });

  it.each([
    ["has no tests", { hooks: [] }, {}, "Inconclusive", "no test hook ran"],
    ["has them filtered out", {}, { filters: [{ name: "smoke", exclude: true }] }, "Inconclusive", "no test hook ran"],
    ["tests with only a ConfigMap", { hooks: [settings] }, {}, "Inconclusive", "no test hook is a Pod or a Job"],
    ["failed to upgrade", { version: 2, status: "failed" }, {}, "Failed", "revision 2 is failed, not deployed"],
  ])("a release that %s", async (_, release, fields, phase, cause) => {
    const { install, start, finish } = world();
    install(release);
    const status = await finish(start({ steps: [{ ...SMOKE, helmTest: { ...SMOKE.helmTest, ...fields } }] }));
    expect(status).toMatchObject({ phase, message: expect.stringContaining(cause) });
  });

  it("a child that has vanished", async () => {
    const { sim, start, reach, finish, childrenOf } = world();
    const id = await start({ steps: [ERRORS] });
    await reach(id, "errors");
    sim.store.items.delete(childrenOf(id)[0]!.id);
    expect(await finish(id)).toMatchObject({
      phase: "Error",
      message: expect.stringMatching(/its run \S+ is missing/),
    });
  });

  it("a child that somebody stopped", async () => {
    const { sim, start, reach, finish, childrenOf } = world();
    const id = await start({ steps: [ERRORS, SMOKE] });
    await reach(id, "errors");
    await sim.stop(childrenOf(id)[0]!.id);
    const status = await finish(id);
    expect([status.phase, phasesOf(status)]).toEqual(["Inconclusive", "errors:Inconclusive smoke:Skipped"]);
  });
});

describe("stopping", () => {
  it("stops both steps of a group, and names them", async () => {
    const { sim, cluster, start, reach, finish, childrenOf } = world();
    const id = await start();
    await reach(id, "smoke");
    expect(cluster.all(JOBS)).toHaveLength(1);
    await sim.stop(id);
    expect(await finish(id)).toMatchObject({
      phase: "Inconclusive",
      message: 'stopped by the test, while waiting for "smoke", "errors"',
    });
    expect(childrenOf(id).map(({ stop }) => stop?.cause)).toEqual([undefined, "parent", "parent"]);
    expect(cluster.all(JOBS)).toEqual([]);
  });

  it("gives its verdict only once the drill has uncordoned its node", async () => {
    const { sim, nodes, start } = world();
    nodes.blocksEvictions = true;
    const id = await start({ steps: [SURVIVES] });
    await sim.runUntil(() => nodes.cordoned.length > 0);
    await sim.stop(id);
    await sim.runUntil(() => sim.run(id)!.endedAt !== undefined);
    expect([sim.run(id)!.status.phase, nodes.cordoned]).toEqual(["Inconclusive", []]);
  });

  it("does not wait for a replacement node before it reports a failure", async () => {
    const { sim, nodes, release, start } = world();
    nodes.takes.machineStart = 15 * MINUTE;
    const id = await start({ steps: [{ parallel: [SURVIVES, ERRORS] }] });
    await sim.runUntil(() => nodes.removed.length > 0);
    release.errors = 3;
    await sim.runFor(4 * MINUTE);
    expect(sim.run(id)!.status).toMatchObject({ phase: "Failed", message: expect.stringContaining('"errors"') });
    await sim.runUntil();
    expect(nodes.lease.holder).toBeUndefined();
  });

  it.each([
    [{ ...ERRORS, timeout: "45s" }, {}, 'step "errors" was inconclusive: timed out after 45s'],
    [ERRORS, { annotations: { "podless.dev/timeout": "45s" } }, 'timed out after 45s, while waiting for "errors"'],
  ])("follows a timeout: %j %j", async (step, metadata, message) => {
    const { start, finish } = world();
    expect(await finish(start({ steps: [step] }, metadata))).toMatchObject({ phase: "Inconclusive", message });
  });
});

describe("a chart that has no stored release", () => {
  it.each([
    ["Complete", "Successful"],
    ["Failed", "Failed"],
  ] as const)("is tested from its rendered hooks, which are not searched for arguments: %s", async (test, phase) => {
    const { cluster, release, start, finish } = world();
    cluster.remove(SECRETS, cluster.all(SECRETS)[0].metadata);
    release.test = test;
    const hook = JSON.parse(jobHook().manifest);
    hook.metadata.annotations = { "helm.sh/hook": "test", format: "{{args.unknown}}" };
    const steps = [{ name: "smoke", helmTest: { release: "checkout", manifests: [hook] } }];
    expect((await finish(start({ steps }))).phase).toBe(phase);
  });

  it("cannot name files in an API body", async () => {
    const steps = [{ name: "smoke", helmTest: { release: "checkout", files: ["/etc/hostname"] } }];
    await expect(world().start({ steps })).rejects.toThrow(/files: is read only from a Verification's own file/);
  });
});

describe("templates", () => {
  const annotated = (annotations: object) => ({ ...errorRate(), metadata: { ...errorRate().metadata, annotations } });

  it.each([
    [{ "podless.dev/noData": "fail" }, /Did you mean "podless.dev\/no-data"/],
    [{ "podless.dev/no-data": "fial" }, /podless.dev\/no-data/],
    [{ "podless.dev/no-data": '{"erors": "fail"}' }, /there is no metric "erors"/],
  ])("with the annotation %j are refused, whether given or in the cluster", async (annotations, cause) => {
    const { cluster, start, finish } = world();
    await expect(start({ steps: [ERRORS], templates: [annotated(annotations)] })).rejects.toThrow(cause);
    cluster.put(ANALYSIS_TEMPLATES, annotated(annotations));
    const status = await finish(start({ steps: [ERRORS] }));
    expect(status).toMatchObject({ phase: "Error", message: expect.stringMatching(cause) });
  });

  const web = (url: string) => ({ provider: { web: { url, jsonPath: "{$.errors}" } }, count: 1 });

  it("come from the Verification before the cluster, and get its arguments under the step's own", async () => {
    const { asked, start, finish } = world();
    const declared = [{ name: "revision" }, { name: "zone", value: "default" }];
    const templates = [errorRate(web("http://given.invalid/{{args.revision}}/{{args.zone}}"), declared)];
    const own = { ...ERRORS.analysis, args: [{ name: "zone", value: "own-{{args.zone}}" }] };
    const args = [
      { name: "revision", value: "r1" },
      { name: "zone", value: "eu" },
    ];
    await finish(start({ args, templates, steps: [ERRORS, { name: "again", analysis: own }] }));
    expect(asked).toEqual(["http://given.invalid/r1/eu", "http://given.invalid/r1/own-eu"]);
  });

  it.each([
    ["is not there", undefined, /error-rate.*\(step "errors"\)/],
    ["lacks an argument", errorRate({}, [{ name: "service" }]), /args\.service/],
    ["has a broken condition", errorRate({ successCondition: "result = 0" }), /metric "errors" cannot be evaluated/],
    ["has a bad interval", errorRate({ interval: "30" }), /has no unit/],
    ["could never fail", { ...errorRate(), spec: { ...errorRate().spec, dryRun: [{ metricName: ".*" }] } }, /dry runs/],
  ])("one that %s is found before the first step starts", async (_, template, cause) => {
    const { cluster, start, finish, childrenOf } = world();
    cluster.remove(ANALYSIS_TEMPLATES, errorRate().metadata);
    if (template) cluster.put(ANALYSIS_TEMPLATES, template);
    const id = await start({ steps: [SYNCED, SURVIVES, ERRORS] });
    expect(await finish(id)).toMatchObject({ phase: "Error", refused: true, message: expect.stringMatching(cause) });
    expect(childrenOf(id)).toEqual([]);
  });

  it("outlast an outage of the cluster", async () => {
    const { sim, cluster, start, finish } = world();
    cluster.refuse = () => "Unreachable";
    sim.after(MINUTE, () => (cluster.refuse = () => undefined));
    expect((await finish(start({ steps: [ERRORS] }))).phase).toBe("Successful");
  });
});
