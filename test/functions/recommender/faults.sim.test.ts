import { expect, it } from "vitest";
import { HOUR } from "../../../shared/base/time.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { MI } from "./history.ts";
import { deployment, simulated, START } from "./simulated.ts";

it("counts each sample exactly once, through crashes, duplicates, lost replies and a second run", async () => {
  await forSeeds(60, async (seed) => {
    const pods = ["a", "b", "c"].map((name, index) =>
      deployment(name, {
        from: START - 30 * HOUR,
        memory: (minute) => (minute === 500 * index + 1 ? 400 : 100) * MI,
        requests: { memory: name === "a" ? MI : 400 * MI },
      }),
    );
    const world = simulated(pods, { history: "3d" }, { seed, faultRate: 0.04 });
    const { simulation } = world;
    const ids = [await world.start(), await world.start()];
    await simulation.runUntil(undefined, 24 * HOUR);
    simulation.checkInvariants();
    const passed = ids.every((id) => simulation.run(id)!.status.phase === "Successful");
    if (!passed) {
      simulation.faultRate = 0;
      await world.digest();
    }

    for (const name of ["a", "b", "c"]) {
      expect(await world.cpuSamples(name)).toBe(29 * 60);
      expect((await world.sizing(name)).memory.recommended).toBe("460Mi");
    }
    const reports = simulation.events.filter(({ detailType }) => detailType.endsWith("UnderRequested"));
    expect(reports.length).toBeGreaterThan(0);
  });
});
