import { existsSync, readFileSync } from "node:fs";
import { SourceMap, type SourceMapPayload } from "node:module";

const PLACE = /(file:\/\/\S+):(\d+):(\d+)/g;
const maps = new Map<string, SourceMap | undefined>();

/**
 * A stack trace with each place in a bundle turned into its place in the source. `--enable-source-maps` would do the
 * same, but reads the maps at every cold start, and makes that a third slower.
 */
export function sourceFrames(frames: string): string {
  return frames.replace(PLACE, (place, url: string, line: string, column: string) => {
    const origin = mapOf(url)?.findOrigin(Number(line), Number(column));
    if (!origin || !("fileName" in origin)) return place;
    const file = origin.fileName.replace(/^(\.\.\/)+/, "");
    // The shipped maps have no columns, and no lines for a library.
    return file.includes("node_modules/") ? file : `${file}:${origin.lineNumber}`;
  });
}

function mapOf(url: string): SourceMap | undefined {
  if (!maps.has(url)) {
    const file = new URL(`${url}.map`);
    // Our own build wrote it.
    maps.set(
      url,
      existsSync(file) ? new SourceMap(JSON.parse(readFileSync(file, "utf8")) as SourceMapPayload) : undefined,
    );
  }
  return maps.get(url);
}
