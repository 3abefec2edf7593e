import { expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { isVerdict, keyOf } from "../../../shared/kinds/run.ts";
import { JOBS } from "../../../shared/kubernetes/resources.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { ERRORS, SMOKE } from "./objects.ts";
import { world } from "./world.ts";

type Made = ReturnType<typeof world>;

const FLAWS: readonly ((made: Made) => unknown)[] = [
  (made) => made.editApplication({ health: { status: "Degraded" } }),
  (made) => (made.release.test = "Failed"),
  (made) => (made.release.errors = 7),
];

function expectOneEndedChildForEachStep({ sim, childrenOf, verifications }: Made) {
  for (const { id, status } of verifications()) {
    const begun = status.steps.flatMap(({ run }: any) => run ?? []);
    expect(childrenOf(id).map((child) => child.id)).toEqual(begun);
    for (const { run, phase } of status.steps)
      if (phase === "Successful") expect(sim.run(run)!.status.phase).toBe("Successful");
  }
  expect([...sim.store.items.values()].filter(({ run }) => !isVerdict(run.status.phase))).toEqual([]);
  sim.checkInvariants();
}

it("whatever goes wrong, no child is started twice or left running, and only a good release that is left alone passes", async () => {
  const phases = new Set<string>();
  await forSeeds(120, async (seed) => {
    const made = world({ seed, faultRate: 0.03 });
    const { sim, nodes, cluster, start } = made;
    const flaw = FLAWS[seed % 8];
    flaw?.(made);
    const id = await start();
    let stoppedEarly = false as boolean;
    if (sim.random() < 0.4) {
      sim.after(sim.random() * 5 * MINUTE, () => {
        stoppedEarly = !isVerdict(sim.run(id)!.status.phase);
        return sim.stop(id);
      });
    }
    await sim.runUntil();

    const { phase } = sim.run(id)!.status;
    phases.add(phase);
    if (flaw || stoppedEarly) expect(phase).not.toBe("Successful");
    if (phase === "Successful") expect(nodes.removed).toHaveLength(1);
    if (flaw) expect(nodes.evicted).toEqual([]);
    expect([nodes.broken, nodes.cordoned, cluster.all(JOBS)]).toEqual([[], [], []]);
    expectOneEndedChildForEachStep(made);
  });
  expect([...phases]).toEqual(expect.arrayContaining(["Successful", "Failed", "Inconclusive"]));
});

it("whatever goes wrong, a trigger verifies no revision twice, and the last one once", () =>
  forSeeds(25, async (seed) => {
    const trigger = { name: "checkout", release: "shop/checkout", spec: { steps: [ERRORS, SMOKE] } };
    const made = world({ seed, faultRate: 0.03, ticks: true, triggers: [trigger] });
    const { sim, install, verifications } = made;
    for (const version of [2, 3, 4]) {
      await sim.runFor(sim.random() * 200 * SECOND);
      install({ version });
    }
    await sim.runFor(2 * MINUTE);
    sim.faultRate = 0;
    await sim.runFor(12 * MINUTE);

    const revisions = verifications().map(({ revision }) => revision);
    expect(revisions).toEqual([...new Set(revisions)]);
    expect(revisions.at(-1)).toBe("4");
    for (const { id, revision, status } of verifications()) {
      const tested = made.childrenOf(id).find((child) => keyOf(child.id).kind === "HelmTest");
      if (status.phase === "Successful") expect(String((tested!.status as any).release.version)).toBe(revision);
    }
    expectOneEndedChildForEachStep(made);
  }));
