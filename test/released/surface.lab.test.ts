import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { RELEASES, SURFACE } from "./surface.ts";

describe.each(readdirSync(RELEASES))("what was released in %s", (file) => {
  const released = JSON.parse(readFileSync(join(RELEASES, file), "utf8")) as Record<string, string[]>;

  it.each(Object.entries(released))("still has all of its %s", async (part, entries) => {
    const current = new Set(await SURFACE[part]!());
    expect(entries).not.toEqual([]);
    expect(entries.filter((entry) => !current.has(entry))).toEqual([]);
  });
});
