import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { storageObject } from "../functions/helm-test/releases.ts";
import { CLUSTER, startShop, stepPhases, TURNS, type Shop } from "../functions/verification/lab.ts";
import { ERRORS } from "../functions/verification/objects.ts";
import { lacks } from "../lab/programs.ts";
import { REHEARSAL, startRehearsal, type Rehearsal } from "./rehearsal.ts";

describe.skipIf(lacks(...REHEARSAL))("Verifications in the synthesized stack", () => {
  let shop: Shop;
  let rehearsal: Rehearsal;
  const eventsOf = (id: string) => rehearsal.events().filter(({ detail }) => detail.runId === id);

  beforeAll(async () => {
    shop = await startShop();
    const verification = { triggers: [{ name: "cart", release: "shop/cart", spec: { steps: [ERRORS] } }] };
    const prod = { eks: { name: "prod" }, ...shop.settings, verification };
    rehearsal = await startRehearsal({ config: { clusters: { prod } }, kubernetes: CLUSTER });
  });
  afterAll(() => Promise.all([rehearsal.stop(), shop.stop()]));

  it.each(TURNS)("a release that fails at %s has one final event", async (flaw, message, phases) => {
    const { manifest, play } = await shop.release(rehearsal.kube, flaw);
    const id = await rehearsal.start("prod/-", manifest);
    await rehearsal.skipUntil(() => play().then(() => eventsOf(id).length > 0));
    await rehearsal.skip(60_000);

    const { status } = await rehearsal.get(id);
    expect([status.message, stepPhases(status)]).toEqual([expect.stringMatching(message), phases]);
    const verdict = flaw === "no step" ? "Successful" : "Failed";
    expect(eventsOf(id).map((event) => event["detail-type"])).toEqual([`Verification ${verdict}`]);
  });

  it("a trigger verifies a new revision once", async () => {
    await rehearsal.kube.create({ apiVersion: "v1", kind: "Secret", ...storageObject({ name: "cart", version: 7 }) });
    await rehearsal.tick("verification");
    await rehearsal.tick("verification");
    const events = rehearsal.events("Verification Successful").filter(({ detail }) => detail.name === "cart");
    expect(events).toMatchObject([{ detail: { revision: "7" } }]);
  });
});
