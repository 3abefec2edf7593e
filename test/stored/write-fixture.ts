// `npx tsx test/stored/write-fixture.ts` keeps a store of the present format version. Released ones are never rewritten.
import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FORMAT_VERSION } from "../../shared/lambda/table.ts";
import { MINUTE, SECOND } from "../../shared/base/time.ts";
import { deployment, simulated } from "../functions/recommender/simulated.ts";
import { ERRORS, SMOKE, SURVIVES } from "../functions/verification/objects.ts";
import { world } from "../functions/verification/world.ts";
import { contentsOf, fixtureFolder, openStore } from "./fixture.ts";

const recommender = simulated([deployment("cart")]);
await recommender.digest();

const { sim, start, finish, tick, reach } = world({
  triggers: [{ name: "smoke", release: "shop/checkout", spec: { steps: [SMOKE] } }],
});
await tick(5 * MINUTE);
await finish();
await reach(await start({ steps: [ERRORS, SMOKE, SURVIVES] }, { name: "under-way" }), "errors");
await sim.runFor(30 * SECOND);

const folder = fixtureFolder(FORMAT_VERSION);
mkdirSync(folder);
const opened = await openStore(join(folder, "data"));
const places = [];
for (const { store, records } of [sim, recommender.simulation]) {
  for (const item of store.items.values()) await opened.store.write({ ...item, revision: randomUUID() }, undefined);
  for (const { type, group, name, value } of records.all()) {
    await opened.records.put({ name: type }, { group, name }, value, { expected: undefined });
    places.push({ type, group, name });
  }
}
writeFileSync(join(folder, "contents.json"), JSON.stringify(await contentsOf(opened, places), null, 1));
await opened.database.close();
for (const name of ["LOCK", "LOG"]) rmSync(join(folder, "data", name));
