import { closeSync, constants, openSync, readFileSync, writeSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Level } from "level";
import { errorCode, InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { attributesOf, itemOf, type Attributes } from "../../shared/lambda/run-attributes.ts";
import { FORMAT_VERSION } from "../../shared/lambda/table.ts";
import type { Database } from "./database.ts";
import { LevelTable, operationsFor, type Commit, type Operation } from "./level-table.ts";

// LevelDB skips a damaged part of its log without a word, which could take a run back to before its verdict. So each
// commit stores its number and deletes the number before it, and a file outside LevelDB has the number too. A lost
// commit then leaves two numbers stored, or one that is behind the file's.
const NUMBERS = { gte: "commit\0", lt: "commit\x01" };
const RECEIPT_FILE = "last-commit";

/** How dynalite, the store of release 0.1.0, named its items, its index entries and its table. */
const RELEASED_ITEMS = { gte: "item-podless~", lt: "item-podless\x7f" };
const RELEASED_PREFIXES = ["index-", "table"];
const IMPORT_PAGE_SIZE = 500;

/** Opens the store of `podless serve`. Nothing is read but a few keys, however much it holds. */
export async function openDataFolder(folder: string): Promise<Database> {
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw refusal(folder, error);
  });
  // Entries are small and each is read about once, so LevelDB's own caches would only take memory.
  const level = new Level(folder, { cacheSize: 2 ** 20, writeBufferSize: 2 * 2 ** 20 });
  let receipt: number | undefined;
  async function close(): Promise<void> {
    await level.close();
    if (receipt !== undefined) closeSync(receipt);
    receipt = undefined;
  }

  try {
    await level.open();
    receipt = openSync(join(folder, RECEIPT_FILE), constants.O_RDWR | constants.O_CREAT, 0o600);
    const commit = groupCommit(level, await lastCommit(level, receipt, folder), receipt);
    await importReleased(level, commit);
    return { table: new LevelTable(level, commit), close };
  } catch (error) {
    await close();
    throw refusal(folder, error);
  }
}

function numberKey(commit: number): string {
  return NUMBERS.gte + String(commit).padStart(16, "0");
}

/** Throws if a commit that was acknowledged is not there. An empty receipt accepts whatever is left. */
async function lastCommit(level: Level, receipt: number, folder: string): Promise<number> {
  const keys = await level.keys(NUMBERS).all();
  const stored = Number(keys.at(-1)?.slice(NUMBERS.gte.length) ?? 0);
  const acknowledged = Number(readFileSync(receipt, "utf8")) || 0;
  if (acknowledged > 0 && (keys.length > 1 || stored < acknowledged)) {
    const wayOut = `To go on with what is left, delete ${join(folder, RECEIPT_FILE)}. Runs that had ended may then be judged again.`;
    throw damaged(folder, "some of its writes are lost", ` ${wayOut}`);
  }
  await level.batch(keys.slice(0, -1).map((key) => ({ type: "del", key })));
  return stored;
}

/** All who write during one sync share the next. */
function groupCommit(level: Level, last: number, receipt: number): Commit {
  let underWay: Promise<unknown> = Promise.resolve();
  let next: { readonly operations: Operation[]; readonly done: Promise<void> } | undefined;

  async function flush(operations: Operation[]): Promise<void> {
    next = undefined;
    operations.push({ type: "del", key: numberKey(last) }, { type: "put", key: numberKey(last + 1), value: "" });
    await level.batch(operations, { sync: true });
    // It needs no sync, since a receipt that is behind does no harm.
    writeSync(receipt, String(++last).padStart(16, "0"), 0);
  }

  return (operations) => {
    if (!next) {
      const gathered: Operation[] = [];
      next = { operations: gathered, done: underWay.then(() => flush(gathered)) };
      underWay = next.done.catch(() => undefined);
    }
    next.operations.push(...operations);
    return next.done;
  };
}

/** Moves the items of release 0.1.0 to their new keys. Each moves in one commit, so a kill here loses nothing. */
async function importReleased(level: Level, commit: Commit): Promise<void> {
  for (let gt = ""; ;) {
    const range = gt ? { gt, lt: RELEASED_ITEMS.lt } : RELEASED_ITEMS;
    const entries = await level.iterator({ ...range, limit: IMPORT_PAGE_SIZE }).all();
    if (entries.length === 0) break;
    await commit(
      entries.flatMap(([key, value]) => [
        { type: "del", key },
        // dynalite keeps an item as the attributes that it was given.
        ...operationsFor(undefined, rederived(JSON.parse(value) as Attributes)),
      ]),
    );
    gt = entries.at(-1)?.[0] ?? "";
  }
  for (const prefix of RELEASED_PREFIXES) await level.clear({ gte: prefix, lt: `${prefix}\x7f` });
}

/** That release repaired its indexes after a kill, and a kill in the repair left wrong attributes, or a bare key. */
function rederived(stored: Attributes): Attributes | undefined {
  if (!stored.body) return undefined;
  return stored.summary && Number(stored.formatVersion?.N) <= FORMAT_VERSION ? attributesOf(itemOf(stored)) : stored;
}

function refusal(folder: string, error: unknown): InvalidInput {
  if (error instanceof InvalidInput) return error;
  if (error instanceof SyntaxError) return damaged(folder, "an entry is not JSON");
  const cause = error instanceof Error ? (error.cause ?? error) : error;
  if (errorCode(cause) === "LEVEL_CORRUPTION") return damaged(folder, messageOf(cause));
  const hint = errorCode(cause) === "LEVEL_LOCKED" ? ". Is another podless serve using it?" : "";
  return new InvalidInput(`cannot open the data in ${folder}: ${messageOf(cause)}${hint}`, { cause });
}

function damaged(folder: string, cause: string, more = ""): InvalidInput {
  return new InvalidInput(
    `the data in ${folder} is damaged: ${cause}. Restore the folder from a backup, or move it away to start afresh.${more}`,
  );
}
