import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { FORMAT_VERSION } from "../../shared/lambda/table.ts";
import { keyOf } from "../../shared/kinds/run.ts";
import { world } from "../functions/verification/world.ts";
import { scratchFolder } from "../lab/folders.ts";
import { contentsOf, fixtureFolder, openStore } from "./fixture.ts";

describe.each(Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1))("a store of format %i", (version) => {
  const expected = JSON.parse(readFileSync(join(fixtureFolder(version), "contents.json"), "utf8"));
  let opened: Awaited<ReturnType<typeof openStore>>;

  beforeAll(async () => {
    const copy = scratchFolder("data");
    cpSync(join(fixtureFolder(version), "data"), copy, { recursive: true });
    opened = await openStore(copy);
  });
  afterAll(() => opened.database.close());

  it("opens whole, with runs of every kind that its release had", async () => {
    const places = expected.records.map(({ type, group, name }: any) => ({ type, group, name }));
    expect(await contentsOf(opened, places)).toMatchObject(expected);
    expect(new Set(expected.runs.map(({ kind }: any) => kind))).toEqual(
      new Set(["AnalysisRun", "Drill", "HelmTest", "StageHealth", "Verification", "RecommendationRun"]),
    );
  });

  it("has its runs that were under way carried to their end, with exact counts", async () => {
    const { unsettled } = opened;
    const { sim, asked, childrenOf } = world({ start: Math.max(...unsettled.map(({ writtenAt }) => writtenAt)) });
    for (const item of unsettled) {
      await sim.store.write(item, undefined);
      sim.send(keyOf(item.run.id).kind, { type: "wake", id: item.run.id, revision: item.revision });
    }
    await sim.runUntil();

    const { id } = unsettled.find(({ run }) => keyOf(run.id).name === "under-way")!.run;
    expect(sim.run(id)!.status).toMatchObject({ phase: "Successful", message: "3 steps passed" });
    expect(childrenOf(id)[0]!.status).toMatchObject({ metricResults: [{ count: 3, successful: 3 }] });
    expect(asked).toHaveLength(1);
  });
});
