import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { expect, it } from "vitest";
import { thinSourceMap } from "../../../scripts/build/source-maps.ts";
import { sourceFrames } from "../../../shared/lambda/source-frames.ts";
import { errorFields } from "../../../shared/base/log.ts";
import { start } from "../../lab/child.ts";
import { scratchFile, scratchFolder } from "../../lab/folders.ts";

it("names the source's line for a frame in a minified bundle, and leaves other frames alone", async () => {
  const source = scratchFile("bug.ts", "function step(run: any) {\n\n  return run.spec.metrics;\n}\nstep({});\n");
  const outfile = join(scratchFolder(), "bundle.mjs");
  await build({ entryPoints: [source], outfile, bundle: true, minify: true, sourcemap: true });
  await thinSourceMap(`${outfile}.map`);
  const { stderr } = await start(process.execPath, [outfile]).exited;
  expect(stderr).toContain(`${pathToFileURL(outfile).href}:1:`);
  expect(sourceFrames(stderr)).toMatch(/at .*bug\.ts:3\)\n.*bug\.ts:5\n/);
  expect(sourceFrames("at f (file:///gone.mjs:1:2)")).toBe("at f (file:///gone.mjs:1:2)");
});

it("logs frames only for an error that is a bug of ours", () => {
  expect(errorFields(new Error("the cluster is down"))).toEqual({ error: "the cluster is down" });
  expect(errorFields(new TypeError("x")).frames).toMatch(/^ +at .*source-frames\.test/);
});
