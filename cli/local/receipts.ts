import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { open, readdir } from "node:fs/promises";
import { join } from "node:path";
import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { Level } from "level";
import * as z from "zod";
import { digest } from "../../shared/base/digest.ts";
import { errorCode, InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { isObject, tryParseJson } from "../../shared/base/json.ts";
import { counted } from "../../shared/base/text.ts";
import type { Attributes } from "../../shared/lambda/run-attributes.ts";

// dynalite never asks LevelDB to sync, and LevelDB drops a damaged part of its log without a word. Either would take a
// run back to before its verdict. So each write is numbered and synced, and then noted in a file outside LevelDB.

const RECEIPTS_FILE = "receipts";
/** The file is rewritten once it has this many lines more than there are items. */
const MAX_SUPERSEDED_LINES = 50_000;

/** The last acknowledged write of an item. A delete has no `checksum`, since it is noted before it is tried. */
const receiptSchema = z.object({ key: z.string(), write: z.int(), checksum: z.string().optional() });
type Receipt = z.output<typeof receiptSchema>;

/** Makes the writes to one data folder durable, and notices when one has been lost. */
export class Receipts {
  readonly #folder: string;
  readonly #latest: Map<string, Receipt>;
  #lastWrite: number;
  #lines = 0;
  #writing = 0;
  #syncing: Promise<void> = Promise.resolve();
  #nextSync: Promise<void> | undefined;

  private constructor(folder: string, stored: Map<string, Receipt>) {
    this.#folder = folder;
    this.#latest = stored;
    this.#lastWrite = [...stored.values()].reduce((last, { write }) => Math.max(last, write), 0);
    this.#rewrite();
  }

  /** Compares the store with its receipts, and throws `InvalidInput` if it is damaged or cannot be opened. */
  static async open(folder: string, table: string): Promise<Receipts> {
    const stored = await readStore(folder, table);
    const lost = [...readReceipts(folder).values()].filter(({ key, write, checksum }) => {
      const found = stored.get(key);
      // A kill may have come between a later write and its receipt.
      return checksum !== undefined && found?.checksum !== checksum && (found?.write ?? 0) <= write;
    });
    if (lost.length === 0) return new Receipts(folder, stored);
    const examples = lost.slice(0, 3).map(({ key }) => key);
    throw damaged(
      folder,
      `the last write of ${counted(lost.length, "item")} is lost or changed, such as ${examples.join(", ")}`,
      ` To go on with what is left, delete ${join(folder, RECEIPTS_FILE)}. Runs that had ended may then be judged again.`,
    );
  }

  /** From now on the client answers only once what it wrote, or may have read, is on the disk. */
  guard(client: DynamoDBClient): void {
    client.middlewareStack.add(
      (next, { commandName }) =>
        async (call) => {
          // These are the only two writes that the table's adapter makes.
          const { Item, Key } = call.input as { Item?: Attributes; Key?: Attributes };
          if (commandName === "PutItemCommand" && Item) {
            const item = { ...Item, write: { N: String(++this.#lastWrite) } };
            const reply = await this.#durably(() => next({ ...call, input: { ...call.input, Item: item } }));
            this.#note(receiptOf(item));
            return reply;
          }
          if (commandName === "DeleteItemCommand" && Key) {
            this.#note({ key: receiptOf(Key).key, write: ++this.#lastWrite });
            return this.#durably(() => next(call));
          }
          const reply = await next(call);
          if (this.#writing > 0) await this.#sync();
          return reply;
        },
      { step: "initialize" },
    );
  }

  async #durably<Reply>(write: () => Promise<Reply>): Promise<Reply> {
    this.#writing++;
    try {
      const reply = await write();
      await this.#sync();
      return reply;
    } finally {
      this.#writing--;
    }
  }

  /** All who ask during one sync share the next. */
  #sync(): Promise<void> {
    const start = (): Promise<void> => {
      this.#nextSync = undefined;
      return (this.#syncing = syncLogs(this.#folder));
    };
    return (this.#nextSync ??= this.#syncing.then(start, start));
  }

  #note(receipt: Receipt): void {
    keepLatest(this.#latest, receipt);
    // To lose a write's receipt is harmless. To lose a delete's would make its item look lost.
    appendFileSync(join(this.#folder, RECEIPTS_FILE), lineOf(receipt), { flush: receipt.checksum === undefined });
    if (++this.#lines > this.#latest.size + MAX_SUPERSEDED_LINES) this.#rewrite();
  }

  #rewrite(): void {
    const file = join(this.#folder, RECEIPTS_FILE);
    for (const { key, checksum } of this.#latest.values()) if (checksum === undefined) this.#latest.delete(key);
    writeFileSync(`${file}.new`, [...this.#latest.values()].map(lineOf).join(""), { flush: true });
    renameSync(`${file}.new`, file);
    this.#lines = this.#latest.size;
  }
}

/** An item of an earlier release has no number. */
function receiptOf({ pk, sk, body, write }: Attributes): Receipt {
  const number = write?.N ?? "0";
  const key = `${pk?.S ?? ""} ${sk?.S ?? ""}`;
  return { key, write: Number(number), checksum: digest([number, body?.S ?? ""], 16) };
}

function lineOf(receipt: Receipt): string {
  return `${JSON.stringify(receipt)}\n`;
}

function keepLatest(latest: Map<string, Receipt>, receipt: Receipt): void {
  if (receipt.write >= (latest.get(receipt.key)?.write ?? 0)) latest.set(receipt.key, receipt);
}

/** A line that a kill or a power cut left unfinished is skipped. */
function readReceipts(folder: string): Map<string, Receipt> {
  const file = join(folder, RECEIPTS_FILE);
  const latest = new Map<string, Receipt>();
  for (const line of existsSync(file) ? readFileSync(file, "utf8").split("\n") : []) {
    const { data } = receiptSchema.safeParse(tryParseJson(line));
    if (data) keepLatest(latest, data);
  }
  return latest;
}

/** Reads LevelDB directly, since dynalite would hide why it does not open, and crash on what it cannot parse. */
async function readStore(folder: string, table: string): Promise<Map<string, Receipt>> {
  const level = new Level<string, unknown>(folder, { valueEncoding: "json" });
  const stored = new Map<string, Receipt>();
  try {
    await level.open();
    for await (const [key, value] of level.iterator()) {
      // dynalite keeps an item as the attributes that it was given.
      if (key.startsWith(`item-${table}~`) && isObject(value)) keepLatest(stored, receiptOf(value as Attributes));
    }
    return stored;
  } catch (error) {
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    if ([error, cause].some((each) => ["LEVEL_CORRUPTION", "LEVEL_DECODE_ERROR"].includes(errorCode(each))))
      throw damaged(folder, errorCode(cause) ? messageOf(cause) : "an entry is not JSON");
    const hint = errorCode(cause) === "LEVEL_LOCKED" ? ". Is another podless serve using it?" : "";
    throw new InvalidInput(`cannot open the data in ${folder}: ${messageOf(cause)}${hint}`, { cause });
  } finally {
    await level.close();
  }
}

function damaged(folder: string, cause: string, more = ""): InvalidInput {
  return new InvalidInput(
    `the data in ${folder} is damaged: ${cause}. Restore the folder from a backup, or move it away to start afresh.${more}`,
  );
}

/** LevelDB has handed each write to the system by the time it answers, so syncing its log is all that is left to do. */
async function syncLogs(folder: string): Promise<void> {
  for (const name of (await readdir(folder)).filter((each) => each.endsWith(".log"))) {
    // A log that has just gone is in a table file, which LevelDB does sync.
    const log = await open(join(folder, name), "r+").catch((error: unknown) => {
      if (errorCode(error) !== "ENOENT") throw error;
    });
    try {
      await log?.datasync();
    } finally {
      await log?.close();
    }
  }
}
