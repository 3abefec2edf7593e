// Run at a release, after `npm run build`: npx tsx test/released/write-fixture.ts
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { RELEASES, SURFACE } from "./surface.ts";

const parts: Record<string, string[]> = {};
for (const [part, entries] of Object.entries(SURFACE)) parts[part] = [...new Set(await entries())].sort();
mkdirSync(RELEASES, { recursive: true });
// A release's fixture is never rewritten.
writeFileSync(join(RELEASES, `${manifest.version}.json`), `${JSON.stringify(parts, null, 2)}\n`, { flag: "wx" });
