import { rm } from "node:fs/promises";
import { join } from "node:path";
import { build, type BuildOptions } from "esbuild";
import { withoutGeneratedClient } from "./fast-start.ts";
import { writeNotices } from "./notices.ts";
import { thinSourceMap } from "./source-maps.ts";

export const ROOT = join(import.meta.dirname, "../..");

/** Bundles for Node into a fresh folder under `dist`. Each `await import()` becomes a file that loads when needed. */
export async function bundle(folder: string, options: BuildOptions): Promise<void> {
  const outdir = join(ROOT, "dist", folder);
  await rm(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: ROOT,
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    // The SDK's ES modules shrink when unused commands are dropped; its CommonJS build does not.
    mainFields: ["module", "main"],
    minify: true,
    sourcesContent: false,
    // Bundled CommonJS still calls require() for Node's own modules.
    banner: {
      js: 'import{createRequire as __podlessRequire}from"node:module";const require=__podlessRequire(import.meta.url);',
    },
    logLevel: "warning",
    ...options,
    metafile: true,
    plugins: [withoutGeneratedClient, ...(options.plugins ?? [])],
    // The histogram library asks for this only to write protocol buffers, which we never have it do.
    external: ["protobufjs/minimal", ...(options.external ?? [])],
  });
  await writeNotices(metafile, ROOT, outdir);
  for (const file of Object.keys(metafile.outputs)) if (file.endsWith(".map")) await thinSourceMap(join(ROOT, file));
}
