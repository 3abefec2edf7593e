import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { succeed } from "./child.ts";
import { CACHE, ROOT } from "./folders.ts";
import { exclusively } from "./lock.ts";

const SOURCES = ["cli", "functions", "infra", "scripts", "shared", "package.json", "package-lock.json"];

const hash = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Runs `npm run build` for one folder of `dist`, unless neither it nor the source has changed since it last did. */
export async function buildIfChanged(part: "cli" | "functions" | "cdk"): Promise<void> {
  const stamp = join(CACHE, "builds", `${hash(ROOT)}-${part}`);
  await exclusively(`${stamp}.lock`, async () => {
    const sources = fingerprint(SOURCES);
    const state = () => sources + fingerprint([`dist/${part}`]);
    if (existsSync(stamp) && readFileSync(stamp, "utf8") === state()) return;
    await succeed("npm", ["run", "--silent", "build", "--", part], { cwd: ROOT, env: process.env });
    writeFileSync(stamp, state());
  });
}

function fingerprint(paths: string[]): string {
  const describe = (path: string): string => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return `${path} ${stats?.size} ${stats?.mtimeMs}\n`;
    return readdirSync(path)
      .map((name) => describe(join(path, name)))
      .join("");
  };
  return hash(paths.map((path) => describe(join(ROOT, path))).join(""));
}
