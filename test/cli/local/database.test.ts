import { cpSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Level } from "level";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openDatabase, type Database } from "../../../cli/local/database.ts";
import { dynamoStore } from "../../../shared/lambda/dynamo-store.ts";
import { scratchFolder } from "../../lab/folders.ts";
import { all, itemFor } from "../../shared/lambda/store-contract.ts";
import { fixtureFolder } from "../../stored/fixture.ts";

const key = (name: string) => ({ pk: { S: name }, sk: { S: "1" } });
const item = (name: string, phase: string, body = `is ${phase}`) => ({
  ...key(name),
  revision: { S: phase },
  body: { S: body },
});
const fileIn = (folder: string, ending: string) =>
  join(
    folder,
    readdirSync(folder).find((name) => name.endsWith(ending))!,
  );

async function using<Result>(folder: string, work: (table: Database["table"]) => Promise<Result>) {
  const database = await openDatabase(folder);
  return work(database.table).finally(() => database.close());
}
const phaseIn = (folder: string, name = "a") =>
  using(folder, async (table) => (await table.get(key(name)))?.revision?.S);

/** A store whose last write made a Running run Failed, and the length of its log before that. */
async function failedRun() {
  const folder = scratchFolder("data");
  return using(folder, async (table) => {
    await table.put(item("a", "Running"), undefined);
    const before = statSync(fileIn(folder, ".log")).size;
    await table.put(item("a", "Failed"), "Running");
    return { folder, before };
  });
}

function changeOneByte(file: string) {
  const bytes = readFileSync(file);
  bytes[bytes.lastIndexOf("Failed")]! ^= 1;
  writeFileSync(file, bytes);
}

const REFUSAL = /is damaged.*Restore the (data )?folder/;

describe("a store on disk", () => {
  it("is refused, however often it is opened, once its log has lost what was acknowledged", async () => {
    const { folder, before } = await failedRun();
    truncateSync(fileIn(folder, ".log"), before + 10);
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
    rmSync(join(folder, "last-commit"));
    expect(await phaseIn(folder), "the way out that the message gives").toBe("Running");
  });

  it("is refused if a byte has changed in the middle of its log, where LevelDB skips a block and goes on", async () => {
    const folder = scratchFolder("data");
    await using(folder, async (table) => {
      await table.put(item("a", "Running"), undefined);
      await table.put(item("a", "Failed"), "Running");
      for (const name of "bcdef") await table.put(item(name, "Running", "x".repeat(20_000)), undefined);
    });
    changeOneByte(fileIn(folder, ".log"));
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
  });

  it("refuses an item that has a changed byte in a table file, which LevelDB reads unchecked", async () => {
    const folder = scratchFolder("data");
    await using(folder, (table) => table.put(item("a", "x", "#Failed#"), undefined));
    await phaseIn(folder);
    changeOneByte(fileIn(folder, ".ldb"));
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
  });

  it("opens if a kill came between a write and its receipt", async () => {
    const { folder } = await failedRun();
    writeFileSync(join(folder, "last-commit"), "1".padStart(16, "0"));
    expect(await phaseIn(folder)).toBe("Failed");
  });

  it("syncs before it acknowledges, and has writers share a sync", async () => {
    await using(scratchFolder("data"), async (table) => {
      const batch = vi.spyOn(Level.prototype, "batch");
      onTestFinished(() => batch.mockRestore());
      await Promise.all(Array.from("abcdef", (name) => table.put(item(name, "Failed"), undefined)));
      expect(batch.mock.calls.map((call: unknown[]) => call[1])).toEqual([{ sync: true }]);
    });
  });

  it("forgets what has expired, in its indexes too, and pages through the rest", async () => {
    await using(scratchFolder("data"), async (table) => {
      const store = dynamoStore(table);
      const ended = (expireAt: number) => itemFor({}, { expireAt }, { status: { phase: "Failed" } });
      const [expired, kept] = [ended(5000), ended(9000)];
      const live = Array.from({ length: 450 }, (_, wakeAt) => itemFor({ name: "live" }, { wakeAt, expireAt: 1 }));
      await Promise.all([expired, kept, ...live].map((one) => store.write(one, undefined)));
      await table.deleteExpired(7000);
      expect(await store.read(expired.run.id)).toBeUndefined();
      expect((await store.list({ limit: 9, name: "a" })).items.map(({ id }) => id)).toEqual([kept.run.id]);
      expect((await all(store.unsettled("Toy", "prod"))).map(({ id }) => id)).toEqual(live.map(({ run }) => run.id));
    });
  });

  it("keeps nothing of a released folder under its old keys, and opens the same a second time", async () => {
    const folder = scratchFolder("data");
    cpSync(join(fixtureFolder(1), "data"), folder, { recursive: true });
    const listed = () => using(folder, (table) => dynamoStore(table).list({ limit: 100 }));
    const first = await listed();
    expect(first.items.length).toBeGreaterThan(5);
    expect(await listed()).toEqual(first);
    const level = new Level(folder);
    onTestFinished(() => level.close());
    const families = new Set((await level.keys().all()).map((text) => text.split("\0")[0]));
    expect(families).toEqual(new Set(["commit", "items", "due", "time", "name"]));
  });
});
