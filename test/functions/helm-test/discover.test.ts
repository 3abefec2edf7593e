import { describe, expect, it } from "vitest";
import { EVENTS, HELM_RELEASES, NAMESPACES, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { DAY, HOUR, SECOND } from "../../../shared/base/time.ts";
import { fluxStatus, podHook } from "./releases.ts";
import { inShop, OPTED_IN, world } from "./world.ts";

const hooks = [podHook("a")];
const ABOUT = "release shop/demo.v1 with chart hook-sampler@0.1.0";

/** Flux does not report on the generation that suspends a HelmRelease. */
const suspended = (annotations: object) => ({ annotations, spec: { suspend: true }, status: { generation: 0 } });

function underFlux({ release = {}, object = {}, ...options }: any = {}) {
  const made = world(options);
  made.install({ hooks, ...release });
  const { metadata } = made.helmRelease(object);
  return {
    ...made,
    runs: () => made.sim.runs("HelmTest"),
    edit: (patch: object) => made.cluster.edit(HELM_RELEASES, metadata, patch),
    shown: (name: string) =>
      made.cluster.peek(HELM_RELEASES, metadata).metadata.annotations?.[`podless.dev/test-${name}`],
    events: () => made.cluster.all(EVENTS).sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion),
  };
}

describe("an opted-in HelmRelease", () => {
  it("has each revision tested once, and shows the result without a change to its status", async () => {
    const { tick, runs, shown, cluster, upgrade, edit, events, sim } = underFlux();
    await tick();
    expect(["result", "ready", "revision", "digest", "hooks", "run"].map(shown)).toEqual([
      ...["Successful", "True", "1", "sha256:release1", "1"],
      runs()[0]!.id,
    ]);
    expect(cluster.peek(HELM_RELEASES, inShop("demo")).status).toEqual(fluxStatus());
    expect(events()).toMatchObject([
      {
        type: "Normal",
        reason: "TestSucceeded",
        message: `Helm test succeeded for ${ABOUT}: 1 test hook completed successfully`,
        involvedObject: { kind: "HelmRelease", name: "demo" },
        metadata: {
          annotations: {
            "helm.toolkit.fluxcd.io/revision": "0.1.0",
            "helm.toolkit.fluxcd.io/token": "sha256:config",
            "helm.toolkit.fluxcd.io/app-version": "1.0.0",
            "helm.toolkit.fluxcd.io/oci-digest": "sha256:oci",
          },
        },
      },
    ]);

    await tick();
    // The run expires, and the revision is still known to be tested.
    sim.store.items.clear();
    const writes = cluster.writes.length;
    await tick();
    expect([runs(), cluster.writes.length]).toEqual([[], writes]);

    upgrade(2, { hooks });
    edit({ status: fluxStatus({ version: 2 }) });
    await tick();
    expect([runs().length, shown("revision"), shown("result")]).toEqual([1, "2", "Successful"]);
  });

  it("is found by a change, without a tick", async () => {
    const { sim, shown } = underFlux();
    sim.send("HelmTest", { type: "changed", cluster: "prod", object: { ...HELM_RELEASES, ...inShop("demo") } });
    await sim.runFor(10 * SECOND);
    expect(shown("result")).toBe("Successful");
  });

  it("is tested again on each request, and its last verdict stands meanwhile", async () => {
    const { tick, edit, runs, shown, fates } = underFlux({ object: { spec: { test: { timeout: "90s" } } } });
    const request = (value: string) => edit({ metadata: { annotations: { "podless.dev/test-requested-at": value } } });
    await tick();
    fates.a = "hangs";
    request("now");
    await tick();
    expect([runs().length, shown("result")]).toEqual([2, "Successful"]);
    await tick();
    expect([shown("result"), shown("ready")]).toEqual(["Failed", "False"]);
    fates.a = "Succeeded";
    for (const value of ["later", "now", "now"]) {
      request(value);
      await tick();
    }
    expect([runs().length, shown("result")]).toEqual([4, "Successful"]);
  });

  it("is tested on its schedule, in its time zone, and makes up for missed times only once", async () => {
    const annotations = { "podless.dev/test-schedule": "0 2 * * *", "podless.dev/test-time-zone": "Europe/Berlin" };
    const { tick, sim, runs } = underFlux({ object: { annotations } });
    for (const wait of [0, HOUR / 2, HOUR / 2, HOUR, 5 * DAY, HOUR]) {
      await sim.runFor(wait);
      await tick();
    }
    expect(runs().map(({ startedBy }) => startedBy.replace("HelmRelease shop/demo: ", ""))).toEqual([
      "a new revision",
      "its schedule for 2030-01-01T01:00:00.000Z",
      "its schedule for 2030-01-02T01:00:00.000Z",
    ]);
  });

  it.each([["nightly"], ["* * * * * *"], ["0 0 30 2 *"], ["0 2 * * *", "Mars/Olympus"]])(
    "with the schedule %s is tested all the same, and told of the mistake",
    async (schedule, zone = "UTC") => {
      const annotations = { "podless.dev/test-schedule": schedule, "podless.dev/test-time-zone": zone };
      const { tick, shown } = underFlux({ object: { annotations } });
      await tick();
      expect([shown("result"), shown("notice")]).toEqual([
        "Successful",
        expect.stringContaining("schedule is ignored"),
      ]);
    },
  );

  it("is tried again after a fault before any hook has run, but not after a failure", async () => {
    const { tick, cluster, runs, shown } = underFlux({ fates: { a: "Failed" } });
    cluster.refuse = ({ verb, what }) => (verb === "create" && what === "Pod" ? "Forbidden" : undefined);
    await tick();
    expect(shown("result")).toBe("Error");
    cluster.refuse = () => undefined;
    for (let minute = 0; minute < 10; minute++) await tick();
    expect(runs().map(({ status }) => [status.phase, status.failures, status.installFailures])).toEqual([
      ["Error", 1, 0],
      ["Failed", 2, 1],
    ]);
  });

  it("gets its annotations back when someone changes them", async () => {
    const { tick, edit, shown, runs } = underFlux({ fates: { a: "Failed" } });
    for (const result of [undefined, undefined, null, "Successful"]) {
      edit({ metadata: { annotations: { "podless.dev/test-result": result } } });
      await tick();
      expect([shown("result"), runs().length]).toEqual(["Failed", 1]);
    }
  });

  it("has Flux's two errors", async () => {
    const gone = underFlux({ release: { name: "other" } });
    await gone.tick();
    expect(gone.runs()[0]!.status).toMatchObject({
      phase: "Error",
      failures: 0,
      message: expect.stringMatching(/^no latest release: required for test/),
    });
    expect(gone.shown("ready")).toBe("Unknown");

    const ahead = underFlux({ release: { version: 2 } });
    await ahead.tick();
    expect(ahead.runs()[0]!.status).toMatchObject({ phase: "Inconclusive", failures: 1, installFailures: 0 });
    expect(ahead.events()).toMatchObject([
      { reason: "TestFailed", message: expect.stringContaining("release mismatch") },
    ]);
  });

  it("may exclude a hook that its chart no longer has, but not ask for one", async () => {
    for (const [exclude, result] of [
      [true, "Successful"],
      [false, "Error"],
    ]) {
      const { tick, shown } = underFlux({ object: { spec: { test: { filters: [{ name: "gone", exclude }] } } } });
      await tick();
      expect(shown("result")).toBe(result);
    }
  });

  it.each([
    ["Flux's own tests are on", { spec: { test: { enable: true } } }, "Flux runs these tests itself"],
    ["it is for another cluster", { spec: { kubeConfig: { secretRef: { name: "far" } } } }, "another cluster"],
    [
      "it targets another namespace",
      { namespace: "billing", spec: { storageNamespace: "shop" } },
      'does not list "billing"',
    ],
    ["its storage is elsewhere", { spec: { storageNamespace: "billing" } }, 'does not list "billing"'],
    ["it has no history", { status: { history: [] } }, "no latest release"],
    ["Flux has yet to write its history", { status: { history: [], reconciling: true } }, undefined],
    ["its history may be of the last revision", { status: { reconciling: true } }, undefined],
    ["it is suspended", suspended({}), undefined],
    ["it is suspended, and asks for a test", suspended({ "podless.dev/test-requested-at": "1" }), "spec.suspend"],
    ["it is suspended, and has a schedule", suspended({ "podless.dev/test-schedule": "0 2 * * *" }), "spec.suspend"],
    ["its timeout is zero", { spec: { test: { timeout: "0s" } } }, "spec.test.timeout"],
    ["Flux has not seen its new spec", { status: { generation: 0 } }, undefined],
    ["it has no label", { labels: {} }, undefined],
  ])("is left alone if %s", async (_, object, notice) => {
    const { tick, runs, shown, cluster } = underFlux({ object });
    await tick();
    await tick();
    expect(runs()).toEqual([]);
    expect(shown("notice")).toEqual(notice && expect.stringContaining(notice));
    expect(cluster.writes.map(({ what }) => what)).toEqual(notice ? ["Event", "HelmRelease"] : []);
  });

  it("may target another namespace from one that the configuration trusts", async () => {
    const { tick, shown, story } = underFlux({
      namespaces: ["shop"],
      helmTest: { crossNamespaceFrom: ["flux-system"] },
      release: { storageNamespace: "flux-system" },
      object: { namespace: "flux-system", spec: { targetNamespace: "shop" } },
    });
    await tick();
    expect([shown("result"), story]).toEqual(["Successful", ["+Pod a"]]);
  });
});

describe("a failure under Flux", () => {
  const ignoring = { test: { ignoreFailures: true } };
  it.each([
    // spec, revision, counted, Ready, remediation
    [{}, 1, 1, "False", undefined],
    [{ install: { remediation: { retries: 1 } } }, 1, 1, "False", "uninstall"],
    [{ install: { remediation: { retries: -1 } } }, 1, 1, "False", "uninstall"],
    [{ install: { remediation: { retries: 3 } } }, 2, 1, "False", undefined],
    [{ upgrade: { remediation: { retries: 1 } } }, 2, 1, "False", "rollback"],
    [{ upgrade: { remediation: { remediateLastFailure: true, strategy: "uninstall" } } }, 2, 1, "False", "uninstall"],
    [{ upgrade: { strategy: { name: "RetryOnFailure" } } }, 2, 1, "False", "retry"],
    [{ ...ignoring, upgrade: { remediation: { retries: 1 } } }, 2, 0, "True", undefined],
    [{ ...ignoring, upgrade: { remediation: { retries: 1, ignoreTestFailures: false } } }, 2, 1, "True", "rollback"],
    [{ upgrade: { remediation: { retries: 1, ignoreTestFailures: true } } }, 2, 0, "False", undefined],
  ])(
    "with %j at revision %i counts %i, makes Ready %s and calls for %s",
    async (spec, version, counted, ready, remedy) => {
      const made = underFlux({ fates: { a: "Failed" }, release: { version }, object: { spec, status: { version } } });
      await made.tick();
      const { status } = made.runs()[0]!;
      const counters = version === 1 ? [counted, 0] : [0, counted];
      expect([status.phase, status.failures, status.installFailures, status.upgradeFailures]).toEqual([
        "Failed",
        1,
        ...counters,
      ]);
      expect(status.conditions.map((each: any) => [each.type, each.status])).toEqual([
        ["Ready", ready],
        ["Released", "True"],
        ["TestSuccess", "False"],
      ]);
      expect(status.remediation).toBe(remedy);
      const reasons = remedy ? ["TestFailed", "RemediationRequired"] : ["TestFailed"];
      expect(made.events().map(({ type, reason }) => `${type} ${reason}`)).toEqual(
        reasons.map((each) => `Warning ${each}`),
      );
      expect(made.sim.events.some(({ detailType }) => detailType === "HelmTest RemediationRequired")).toBe(!!remedy);
    },
  );
});

describe("a namespace", () => {
  function optedIn(options: any = {}, labels: object = OPTED_IN) {
    const made = world(options);
    made.cluster.put(NAMESPACES, { metadata: { name: "shop", labels } });
    made.install({ hooks });
    return { ...made, tested: () => made.sim.runs("HelmTest").map(({ spec }) => `${spec.release}.v${spec.revision}`) };
  }

  it.each([[undefined], [["shop"]]])(
    "has each deployed revision tested once, among the namespaces %j",
    async (namespaces) => {
      const { tick, tested, install, upgrade, cluster } = optedIn({ namespaces });
      cluster.notServed.add("HelmRelease");
      install({ name: "broken", status: "failed" });
      install({ name: "elsewhere", namespace: "billing" });
      install({ name: "mapped", driver: "configmap" });
      for (const change of [
        () => undefined,
        () => undefined,
        () => upgrade(2, { hooks }),
        () => install({ version: 2, hooks }),
      ]) {
        change();
        await tick();
      }
      expect(tested()).toEqual(["demo.v1", "demo.v2", "demo.v2"]);
      expect(cluster.all(EVENTS).map(({ reason }) => reason)).toEqual(Array(3).fill("TestSucceeded"));
    },
  );

  it("has releases in ConfigMaps tested if the configuration says so", async () => {
    const { tick, tested, install } = optedIn({ helmTest: { discoverConfigMaps: true } });
    install({ name: "mapped", driver: "configmap", hooks: [] });
    await tick();
    expect(tested().sort()).toEqual(["demo.v1", "mapped.v1"]);
  });

  it.each([
    [OPTED_IN, ["demo.v1"]],
    [{}, []],
  ])("with the labels %j has %j tested when a revision's Secret changes", async (labels, expected) => {
    const { sim, tested, stored } = optedIn({}, labels);
    sim.send("HelmTest", { type: "changed", cluster: "prod", object: { ...SECRETS, ...stored().metadata } });
    await sim.runFor(10 * SECOND);
    expect(tested()).toEqual(expected);
  });

  it("leaves a release to its HelmRelease, even before Flux has recorded it", async () => {
    const { tick, tested, helmRelease } = optedIn();
    helmRelease({ labels: {}, spec: { test: { enable: true } }, status: { history: [] } });
    await tick();
    expect(tested()).toEqual([]);
  });

  it.each([
    ["another", "billing", {}, ["demo.v1"]],
    ["its own", "shop", {}, []],
    ["one that may manage its releases", "billing", { crossNamespaceFrom: ["billing"] }, []],
  ])("when HelmReleases cannot be read in %s", async (_, forbidden, helmTest, expected) => {
    const { tick, tested, cluster } = optedIn({ namespaces: ["billing", "shop"], helmTest });
    cluster.refuse = ({ what, namespace }) =>
      what === "HelmRelease" && namespace === forbidden ? "Forbidden" : undefined;
    await tick();
    expect(tested()).toEqual(expected);
  });

  it("does not have its tests turned off by a HelmRelease in another", async () => {
    const { tick, tested, helmRelease } = optedIn();
    helmRelease({ namespace: "billing", labels: {}, spec: { storageNamespace: "shop" }, status: { history: [] } });
    await tick();
    expect(tested()).toEqual(["demo.v1"]);
  });
});
