import { readFile, writeFile } from "node:fs/promises";
import { decode, encode, type SourceMapSegment } from "@jridgewell/sourcemap-codec";

interface SourceMap {
  readonly sources: readonly string[];
  readonly mappings: string;
}

/**
 * A function's map only serves to name the lines of our own source in an error's stack trace. So this keeps one
 * position for each line of ours and for each file of a library, which leaves a tenth of the map.
 */
export async function thinSourceMap(file: string): Promise<void> {
  // esbuild has just written it.
  const { sources, mappings } = JSON.parse(await readFile(file, "utf8")) as SourceMap;
  const lines = decode(mappings).map((segments) => {
    const places = segments.map(([column, source = 0, line = 0]): SourceMapSegment => {
      return [column, source, sources[source]?.includes("node_modules/") ? 0 : line, 0];
    });
    return places.filter(
      ([, source, line], index) => source !== places[index - 1]?.[1] || line !== places[index - 1]?.[2],
    );
  });
  await writeFile(file, JSON.stringify({ version: 3, sources, names: [], mappings: encode(lines) }));
}
