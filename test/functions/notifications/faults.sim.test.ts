import { expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { forSeeds } from "../../simulation/simulation.ts";
import { world } from "./world.ts";

it("delivers every failure whatever goes wrong, and a Stage's last message is true", () =>
  forSeeds(60, async (seed) => {
    const { sim, publish, settle, sent } = world({ seed, ticks: true });
    const ids: string[] = [];
    for (let round = 0; round < 5; round++) {
      // The bus delivers at least once. From there on anything may go wrong.
      sim.faultRate = 0;
      ids.push(publish("HelmTest Failed").detail.id);
      publish(round % 2 === 0 ? "StageHealth Unhealthy" : "StageHealth Healthy");
      sim.faultRate = 0.03;
      await sim.runFor(SECOND + sim.random() * MINUTE);
    }
    await settle();
    expect(ids.filter((id) => !sent.some((message) => message.id === id))).toEqual([]);
    expect(sent.findLast(({ title }) => title.startsWith("Stage")).tone).toBe("bad");
    sim.checkInvariants();
  }));

it("sends an event once, however its duplicates interleave", () =>
  forSeeds(60, async (seed) => {
    const { publish, deliver, settle, sent } = world({ seed });
    deliver(deliver(deliver(publish("HelmTest Failed"))));
    await settle();
    expect(sent).toHaveLength(1);
  }));
