import { describe, expect, it } from "vitest";
import { EVENTS, HELM_RELEASES, SECRETS } from "../../../shared/kubernetes/resources.ts";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { CHART_HOOKS, fluxStatus, podHook, releaseIn, storedPhases } from "./releases.ts";
import { inShop, phasesOf, world } from "./world.ts";

const faultRate = 0.04;

// What the real Helm leaves of the test chart.
const SCENARIOS = [
  { fates: {}, phases: "SSSSSS", left: ["Job job", "Pod legacy", "ConfigMap smoke"] },
  { fates: { "demo-smoke": "Failed" }, phases: "SSSSF-", left: ["Job job", "Pod legacy", "ConfigMap smoke"] },
  {
    fates: { "demo-last": "Failed" },
    phases: "SSSSSF",
    left: ["Job job", "Pod last", "Pod legacy", "ConfigMap smoke"],
  },
  { fates: { "demo-legacy": "hangs" }, phases: "SSF---", left: ["Job job", "Pod legacy"] },
  { fates: { "demo-job": "Failed" }, phases: "SF----", left: [] },
];

/** Gives what went wrong: a result that changed once it was stored, or two runs of the release at once. */
function watchRuns({ sim }: ReturnType<typeof world>) {
  const broken: string[] = [];
  sim.store.observers.push(({ run }: any, before: any) => {
    before?.run.status.hooks?.forEach((hook: any, index: number) => {
      if (hook.lastCompleted && JSON.stringify(hook) !== JSON.stringify(run.status.hooks[index]))
        broken.push(`${hook.name} was counted twice`);
    });
    const others = sim.runs("HelmTest").filter(({ id, status }) => id !== run.id && status.phase === "Running");
    if (run.status.phase === "Running" && others.length > 0) broken.push(`${run.id} ran beside another`);
  });
  return broken;
}

describe("Helm tests, with a crash, stall, duplicate or lost reply possible at every call", () => {
  it("count each hook once, keep every stored hook, and leave what Helm leaves", async () => {
    let gaveUp = 0;
    await forSeeds(200, async (seed) => {
      const { fates, phases, left } = SCENARIOS[seed % SCENARIOS.length]!;
      const made = world({ seed, faultRate, fates });
      const { sim, cluster } = made;
      made.install();
      const broken = watchRuns(made);
      cluster.observers.push(({ after }) => {
        if (after?.kind === "Secret" && releaseIn(after).hooks.length !== CHART_HOOKS.length)
          broken.push("lost a hook");
      });
      const id = await made.start({ timeout: "1m" });
      for (let pokes = 0; pokes < 8; pokes++)
        sim.after(sim.random() * MINUTE, () => sim.send("HelmTest", { type: "poke", id }));
      await sim.runUntil();
      sim.checkInvariants();
      expect(broken).toEqual([]);

      const { status, stop } = sim.run(id)!;
      if (stop) {
        gaveUp++;
        return;
      }
      expect(status.phase).toBe(phases.includes("F") ? "Failed" : "Successful");
      expect([phasesOf(status), storedPhases(made.stored()), made.left()]).toEqual([phases, phases, left]);
      for (const { kind, name, logs, phase } of status.hooks)
        if (kind === "Pod" && phase) expect(logs).toMatchObject([{ text: `output of ${name}\n` }]);
    });
    expect(gaveUp).toBeLessThan(5);
  });

  it("resume a filtered test, and keep the hooks that it left out", () =>
    forSeeds(40, async (seed) => {
      const { install, test, stored } = world({ seed, faultRate: 0.08 });
      install();
      expect((await test({ filters: [{ name: "demo-legacy" }] })).phase).toBe("Successful");
      expect([storedPhases(stored()), releaseIn(stored()).hooks.length]).toEqual(["--S---", CHART_HOOKS.length]);
    }));

  it("clean up after a stop or an upgrade at any moment, and leave one revision deployed", async () => {
    const verdicts = new Set<string>();
    await forSeeds(150, async (seed) => {
      const made = world({ seed, faultRate });
      const { sim, cluster } = made;
      made.install();
      const id = await made.start();
      // After a number of calls, which reaches the short stages as often as the long ones.
      let calls = Math.floor(sim.random() * 170);
      cluster.refuse = () => {
        if (calls-- === 0) sim.after(0, seed % 2 ? () => made.upgrade(2) : () => sim.stop(id));
        return undefined;
      };
      await sim.runUntil();
      sim.checkInvariants();

      const { status } = sim.run(id)!;
      verdicts.add(status.phase);
      if (status.phase === "Successful") expect(phasesOf(status)).toBe("SSSSSS");
      expect(["Job job", "Pod legacy", "ConfigMap smoke"]).toEqual(expect.arrayContaining(made.left()));
      expect(cluster.all(SECRETS).filter((secret) => releaseIn(secret).info.status === "deployed")).toHaveLength(1);
    });
    expect([...verdicts].sort()).toEqual(["Inconclusive", "Successful"]);
  });

  it("never test one release twice at once", () =>
    forSeeds(60, async (seed) => {
      const made = world({ seed, faultRate });
      made.install({ hooks: [podHook("a"), podHook("b")] });
      const broken = watchRuns(made);
      for (let runs = 0; runs < 3; runs++) await made.start();
      await made.sim.runUntil();
      made.sim.checkInvariants();
      expect(broken).toEqual([]);
      expect(made.sim.runs("HelmTest").map(({ status }) => status.phase)).toEqual(Array(3).fill("Successful"));
    }));

  it("test each revision of a HelmRelease once, and never show one's result as another's", () =>
    forSeeds(40, async (seed) => {
      const made = world({ seed, faultRate, ticks: true, takes: 20 * SECOND, fates: { bad: "Failed" } });
      const { sim, cluster } = made;
      made.install({ hooks: [podHook("good")] });
      made.helmRelease();
      const shown: string[] = [];
      cluster.observers.push(({ after }) => {
        const annotations = after?.kind === "HelmRelease" ? after.metadata.annotations : undefined;
        if (annotations)
          shown.push(`${annotations["podless.dev/test-revision"]} ${annotations["podless.dev/test-result"]}`);
      });
      sim.after(sim.random() * 3 * MINUTE, () => {
        made.upgrade(2, { hooks: [podHook("bad")] });
        cluster.edit(HELM_RELEASES, inShop("demo"), { status: fluxStatus({ version: 2 }) });
      });
      await sim.runFor(10 * MINUTE);
      sim.faultRate = 0;
      await sim.runFor(10 * MINUTE);
      sim.checkInvariants();

      expect(sim.runs("HelmTest").filter(({ revision }) => revision === "2")).toHaveLength(1);
      expect([...new Set(shown.slice(shown.indexOf("2 Failed")))]).toEqual(["2 Failed"]);
      expect(shown).not.toContain("2 Successful");
      expect(cluster.all(EVENTS).filter(({ message }) => message.includes("pod bad failed"))).toHaveLength(1);
    }));
});
