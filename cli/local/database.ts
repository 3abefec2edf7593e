import { MemoryLevel } from "memory-level";
import { LevelTable } from "./level-table.ts";

export interface Database {
  readonly table: LevelTable;
  close(): Promise<void>;
}

/** The embedded store: in `folder`, or in memory. A folder that is damaged or in use is an `InvalidInput`. */
export async function openDatabase(folder?: string): Promise<Database> {
  if (folder !== undefined) return (await import("./data-folder.ts")).openDataFolder(folder);
  const level = new MemoryLevel();
  await level.open();
  return { table: new LevelTable(level, (operations) => level.batch(operations)), close: () => level.close() };
}
