import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../shared/base/time.ts";
import { connectTo, FakeCluster } from "../../simulation/fake-cluster.ts";
import { forSeeds, Simulation, type SimulationOptions } from "../../simulation/simulation.ts";
import { conductor, counter, GAUGES, poller, toyId } from "./toys.ts";

/** A parent with three mirrored children, poked and sometimes stopped at random, with a fault possible at every call. */
async function family(options: Partial<SimulationOptions>) {
  const cluster = new FakeCluster("prod", { types: [GAUGES] });
  let taken = 0;
  const sim: Simulation = new Simulation({
    functions: [conductor, counter((context) => sim.call(context, () => ++taken))],
    config: { clusters: { prod: {} } },
    connect: connectTo(cluster),
    faultRate: 0.08,
    ...options,
  });
  const backwards: unknown[] = [];
  cluster.observers.push(
    ({ before, after }: any) => after.status?.taken < before?.status?.taken && backwards.push(after),
  );

  const children = [5 * SECOND, 20 * SECOND, 3 * MINUTE].map((interval, index) => {
    const { metadata } = cluster.put(GAUGES, { metadata: { namespace: "shop", name: `c${index}` } });
    const source = {
      apiVersion: GAUGES.apiVersion,
      kind: "Gauge",
      namespace: "shop",
      name: metadata.name,
      uid: metadata.uid,
    };
    return {
      id: toyId("Counter", metadata.name),
      spec: { count: index === 2 ? 2 : 3, interval },
      startedBy: "parent",
      source,
    };
  });
  const parent = toyId("Conductor", "p");
  await sim.start({ id: parent, spec: { waves: [children.slice(0, 2), children.slice(2)] } });

  const anyId = () => [parent, ...children.map(({ id }) => id)][Math.floor(sim.random() * 4)]!;
  for (let pokes = 0; pokes < 6; pokes++) {
    const id = anyId();
    sim.after(sim.random() * 2 * MINUTE, () => sim.send(id.split("/")[2]!, { type: "poke", id }));
  }
  const stopping = sim.random() < 0.3;
  if (stopping) sim.after(sim.random() * 2 * MINUTE, () => sim.stop(anyId()));

  await sim.runUntil();
  sim.checkInvariants();
  expect(backwards, "a mirror went backwards").toEqual([]);
  for (const { id, spec, status, source, stop } of sim.runs("Counter")) {
    const announced = sim.events.filter(
      ({ detail, detailType }) => detail.runId === id && detailType === "Counter Sampled",
    );
    expect(announced.map(({ detail }) => Number(detail.message)).sort(), "each sample counts once").toEqual(
      status.samples.map(({ value }: any) => value).sort(),
    );
    if (!stop) expect(status).toMatchObject({ phase: "Successful", samples: { length: spec.count } });
    expect(cluster.peek(GAUGES, source!)?.status, "a stale mirror").toEqual({
      phase: status.phase,
      taken: status.samples.length,
    });
  }
  const unstopped = [...sim.store.items.values()].every(({ run }) => !run.stop);
  expect(sim.run(parent)!.status.phase === "Successful").toBe(unstopped);
  return { passed: unstopped, stopping };
}

describe("the engine, with a crash, stall, duplicate or lost reply possible at every call", () => {
  it.each([
    ["without ticks", 700, false],
    ["with ticks, and messages lost for good", 300, true],
  ])("loses no run, event or mirror, and counts each sample once, %s", async (_, seeds, ticks) => {
    let gaveUp = 0;
    await forSeeds(seeds, async (seed) => {
      const { passed, stopping } = await family({ seed, ticks });
      if (!passed && !stopping) gaveUp++;
    });
    // Eight strikes in a row are possible by chance. If they were common, the checks above would prove little.
    expect(gaveUp).toBeLessThan(seeds / 50);
  });

  it("is back to one wake for a polling run once the faults end", () =>
    forSeeds(100, async (seed) => {
      let steps = 0;
      const sim = new Simulation({ seed, functions: [poller(() => steps++)], faultRate: 0.15, ticks: seed % 2 === 0 });
      const id = toyId("Poller", "p", "-");
      await sim.start({ id, spec: {} });
      for (let pokes = 0; pokes < 20; pokes++)
        sim.after(sim.random() * 15 * MINUTE, () => sim.send("Poller", { type: "poke", id }));
      await sim.runFor(20 * MINUTE);
      sim.faultRate = 0;
      await sim.runFor(10 * MINUTE);

      steps = 0;
      await sim.runFor(10 * MINUTE);
      expect(steps).toBeGreaterThanOrEqual(9);
      expect(steps).toBeLessThanOrEqual(10);
    }));
});

describe("the simulation fails, without ticks, when the engine lacks", () => {
  const sabotages: Record<string, SimulationOptions["sabotage"]> = {
    "the retry rule": (engine, delivery) => [engine, { ...delivery, retried: false }],

    "the fresh-revision rule": (engine, delivery) => {
      const { store } = engine;
      const write: typeof store.write = async (item, expected) =>
        (await store.read(item.run.id))?.revision === expected && store.write(item, expected);
      return [{ ...engine, store: withWrite(store, write) }, delivery];
    },

    "the carry-over": (engine, delivery) => {
      const { store } = engine;
      const write: typeof store.write = async (item, expected) => {
        const carried = item.revision === expected ? 0 : ((await store.read(item.run.id))?.outbox.length ?? 0);
        (item.outbox as unknown[]).splice(0, carried);
        return store.write(item, expected);
      };
      return [{ ...engine, store: withWrite(store, write) }, delivery];
    },
  };
  const withWrite = (store: any, write: unknown): any => ({ read: store.read.bind(store), write });

  it.each(Object.entries(sabotages))("%s", async (_, sabotage) => {
    const trial = forSeeds(200, async (seed) => {
      await family({ seed, sabotage });
    });
    await expect(trial).rejects.toThrow(/stuck|lost event/);
  });
});
