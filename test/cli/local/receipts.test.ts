import { cpSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { open, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openDatabase, TABLE_NAME } from "../../../cli/local/database.ts";
import { dynamoTable } from "../../../shared/lambda/dynamo-table.ts";
import { scratchFolder } from "../../lab/folders.ts";

const key = (name: string) => ({ pk: { S: name }, sk: { S: "1" } });
const item = (name: string, phase: string) => ({ ...key(name), revision: { S: phase }, body: { S: `is ${phase}` } });
const fileIn = (folder: string, ending: string) =>
  join(
    folder,
    readdirSync(folder).find((name) => name.endsWith(ending))!,
  );

async function using<Result>(folder: string, work: (table: ReturnType<typeof dynamoTable>) => Promise<Result>) {
  const database = await openDatabase(folder);
  return work(dynamoTable(database.client, TABLE_NAME)).finally(() => database.close());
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

const REFUSAL = /is damaged: .*a 1.*Restore the folder/;

describe("a store on disk", () => {
  it("is refused, however often it is opened, once its log has lost what was acknowledged", async () => {
    const { folder, before } = await failedRun();
    truncateSync(fileIn(folder, ".log"), before + 10);
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
    rmSync(join(folder, "receipts"));
    expect(await phaseIn(folder), "the way out that the message gives").toBe("Running");
  });

  it("is refused if a byte of its log has changed", async () => {
    const { folder } = await failedRun();
    changeOneByte(fileIn(folder, ".log"));
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
  });

  it("is refused if a byte has changed in a table file, which LevelDB reads unchecked", async () => {
    const folder = scratchFolder("data");
    await using(folder, (table) => table.put({ ...item("a", "x"), body: { S: "#Failed#" } }, undefined));
    await phaseIn(folder);
    changeOneByte(fileIn(folder, ".ldb"));
    await expect(phaseIn(folder)).rejects.toThrow(REFUSAL);
  });

  it("opens if a kill came between a write and its receipt, or in the middle of the receipt", async () => {
    const { folder } = await failedRun();
    const receipts = join(folder, "receipts");
    truncateSync(receipts, statSync(receipts).size - 10);
    expect(await phaseIn(folder)).toBe("Failed");
  });

  it("opens after a delete, and after a write that lost", async () => {
    const { folder } = await failedRun();
    await using(folder, async (table) => {
      await table.put(item("b", "Running"), undefined);
      expect(await table.put(item("b", "Successful"), "another")).toBe(false);
      await table.delete(key("a"), "Failed");
    });
    expect([await phaseIn(folder), await phaseIn(folder, "b")]).toEqual([undefined, "Running"]);
  });

  it("has a write on the disk before it acknowledges it", async () => {
    const [folder, afterPowerCut] = [scratchFolder("data"), scratchFolder("data")];
    const handle = await open(folder);
    let synced = 0;
    const spy = vi.spyOn(Object.getPrototypeOf(handle) as FileHandle, "datasync").mockImplementation(async function (
      this: any,
    ) {
      synced = (await this.stat()).size;
    });
    onTestFinished(() => (spy.mockRestore(), handle.close()));
    await using(folder, async (table) => {
      await table.put(item("a", "Failed"), undefined);
      cpSync(folder, afterPowerCut, { recursive: true });
      truncateSync(fileIn(afterPowerCut, ".log"), synced);
    });
    expect(await phaseIn(afterPowerCut)).toBe("Failed");
  });
});
