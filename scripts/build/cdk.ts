import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { bundle, ROOT } from "./bundle.ts";

/** `podless/cdk`. It is CommonJS, as CDK is, because ES modules can import that and the reverse needs a flag. */
export async function buildCdk(): Promise<void> {
  await bundle("cdk", {
    entryPoints: { index: "infra/index.ts" },
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    splitting: false,
    minify: false,
    external: ["aws-cdk-lib", "constructs", "zod"],
    // Stands in for infra/, which like dist/ lies just below the package's root.
    banner: { js: '"use strict";\nconst __dist = require("node:path").dirname(__dirname);' },
    define: { "import.meta.dirname": "__dist" },
  });
  await emitDeclarations(join(ROOT, "dist/cdk/types"));
}

async function emitDeclarations(outDir: string): Promise<void> {
  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  await promisify(execFile)(process.execPath, [tsc, "-p", join(ROOT, "infra/tsconfig.types.json"), "--outDir", outDir]);
  // Tells a user's compiler that these describe CommonJS, whatever the package's own type.
  await writeFile(join(outDir, "package.json"), JSON.stringify({ type: "commonjs" }));
}
