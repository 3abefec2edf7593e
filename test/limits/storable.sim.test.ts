import { expect, it } from "vitest";
import { runEndpoints } from "../../functions/api/run-endpoints.ts";
import { jsonBytes } from "../../shared/base/json.ts";
import { SILENT_LOG } from "../../shared/base/log.ts";
import { MINUTE, SECOND } from "../../shared/base/time.ts";
import type { Item } from "../../shared/engine/item.ts";
import { stoppedStatus } from "../../shared/kinds/run.ts";
import { attributesOf } from "../../shared/lambda/run-attributes.ts";
import { dispatch } from "../../shared/server/endpoints.ts";
import { world } from "../functions/analysis/world.ts";
import { toyFunction, toyId, toyKind } from "../shared/engine/toys.ts";
import { seeded } from "../simulation/clock.ts";
import { forSeeds, Simulation } from "../simulation/simulation.ts";

const DYNAMODB_ITEM_BYTES = 400 * 1024;
/** They take one, two, three, four and six bytes in JSON. */
const CHARACTERS = ["x", '"', "語", "😀", "\u0001"];

const storedBytes = (item: Item) =>
  Buffer.byteLength(
    Object.entries(attributesOf(item))
      .map(([name, { S, N }]) => name + (S ?? N))
      .join(""),
  );

/** A request with each of its sizes either at its limit or anywhere below, and a provider that says a great deal. */
function largeRun(seed: number) {
  const random = seeded(seed);
  const upTo = (most: number) => (seed < CHARACTERS.length || random() < 0.6 ? most : Math.ceil(random() * most));
  const character = CHARACTERS[seed % CHARACTERS.length]!;
  const text = (bytes: number) => character.repeat(Math.max(0, Math.floor(bytes / (jsonBytes(character) - 2))));
  const nameBytes = upTo(252);
  const metrics = Array.from({ length: upTo(100) }, (_, index) => ({
    name: `${index}`.padEnd(3, "-") + text(nameBytes),
    interval: "10s",
    count: 3,
    failureLimit: 2,
    successCondition: "len(result) > 1",
    provider: { web: { url: "http://metrics.invalid" } },
  }));
  const spec = { metrics, args: [{ name: "service", value: "" }] };
  spec.args[0]!.value = text(upTo(100_000 - jsonBytes(spec)));
  const annotations = { "podless.dev/commit": text(upTo(8160)) };
  const metadata = { name: "n".repeat(upTo(253)), labels: { team: text(upTo(8170)) }, annotations };
  const replies = [() => text(9000), () => "", () => new Error(text(9000))];
  const answer = () => replies[seed % 2 === 0 ? 0 : Math.floor(random() * replies.length)]!();
  return { manifest: { apiVersion: "argoproj.io/v1alpha1", kind: "AnalysisRun", metadata, spec }, answer, random };
}

it("any analysis that is accepted can be stored at each step, and stopped", { timeout: 240_000 }, async () => {
  let largest = 0;
  await forSeeds(16, async (seed) => {
    const { manifest, answer, random } = largeRun(seed);
    const { sim } = world({ seed, answer });
    const faults: unknown[] = [];
    sim.store.observers.push((item) => {
      largest = Math.max(largest, storedBytes(item));
      if (item.run.fault) faults.push(item.run.fault);
    });
    const request = { method: "POST", path: "/v1/runs/prod/shop/AnalysisRun", query: new URLSearchParams() };
    const { status, body }: any = await dispatch(
      runEndpoints(sim.runtime, SILENT_LOG),
      { ...request, headers: {}, body: JSON.stringify(manifest), caller: "c".repeat(2048) },
      SILENT_LOG,
    );
    expect(status, body.message).toBe(201);

    const isStopped = seed % 3 === 1;
    if (isStopped) sim.after(random() * 15 * SECOND, () => sim.stop(body.id));
    await sim.runUntil(undefined, 5 * MINUTE);
    sim.checkInvariants();
    expect(faults).toEqual([]);
    expect(largest).toBeLessThan(DYNAMODB_ITEM_BYTES);
    if (isStopped) expect(sim.run(body.id)!.status.phase).toBe("Inconclusive");
    else if (seed % 2 === 0) expect(sim.run(body.id)!.status.phase).toBe("Successful");
    for (const { detail } of sim.events) expect(detail.labels).toEqual(manifest.metadata.labels);
  });
  expect(largest, "the runs came near the limit").toBeGreaterThan(250_000);
});

it(
  "a run of any kind whose status outgrows its item still ends, and can be stopped",
  { timeout: 240_000 },
  async () => {
    let largest = 0;
    await forSeeds(20, async (seed) => {
      const random = seeded(seed);
      const character = CHARACTERS[seed % CHARACTERS.length]!;
      const text = (bytes: number) => character.repeat(Math.floor(bytes / (jsonBytes(character) - 2)));
      // It first fills its item to the brim. Every later step adds to that, the one that cleans up after a stop too.
      const growing = toyFunction({
        kind: toyKind("Toy", { phase: "Pending" }),
        async step({ status, stop }: any, { now }: any) {
          const log = status.log ? status.log + text(random() * 9000) : text(355_000);
          const next = stop ? stoppedStatus(stop) : { phase: "Running", message: text(2000) };
          return { status: { ...next, log }, wakeAt: stop ? undefined : now() + SECOND };
        },
      });
      const sim = new Simulation({ functions: [growing], config: { clusters: { prod: {} } }, seed });
      sim.store.observers.push((item) => (largest = Math.max(largest, storedBytes(item))));
      const id = toyId("Toy", "t");
      await sim.start({ id, spec: {}, labels: { team: text(8000) } });

      const isStopped = seed % 2 === 1;
      if (isStopped) sim.after(10 * SECOND, () => sim.stop(id));
      await sim.runUntil(undefined, isStopped ? MINUTE : 60 * MINUTE);
      sim.checkInvariants();
      expect(sim.events.map(({ detailType }) => detailType)).toEqual([isStopped ? "Toy Inconclusive" : "Toy Error"]);
      expect(largest).toBeLessThan(DYNAMODB_ITEM_BYTES);
    });
    expect(largest, "the runs came to the limit").toBeGreaterThan(365_000);
  },
);
