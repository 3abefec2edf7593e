import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

/** Shared by all of this user's checkouts, and safe to delete. */
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "podless-lab");

/** Holds every scratch folder. The first process to ask owns it, and those that it starts inherit it. */
export function scratchRoot(): string {
  if (process.env.PODLESS_LAB_SCRATCH === undefined) {
    const root = mkdtempSync(join(tmpdir(), "podless-lab-"));
    process.env.PODLESS_LAB_SCRATCH = root;
    process.once("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  }
  return process.env.PODLESS_LAB_SCRATCH;
}

/** A new, empty folder that lasts until the tests end. */
export function scratchFolder(purpose = "scratch"): string {
  return mkdtempSync(join(scratchRoot(), `${purpose}-`));
}

/** Writes a file into a scratch folder of its own, and gives its path. An object is written as JSON. */
export function scratchFile(name: string, content: string | Uint8Array | object): string {
  const path = join(scratchFolder(), name);
  const data = typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content);
  writeFileSync(path, data, { mode: 0o600 });
  return path;
}
