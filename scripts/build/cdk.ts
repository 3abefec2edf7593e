import { writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { bundle, ROOT } from "./bundle.ts";

const ENTRY = "infra/index.ts";

/** `podless/cdk`. It is CommonJS, as CDK is, because ES modules can import that and the reverse needs a flag. */
export async function buildCdk(): Promise<void> {
  await bundle("cdk", {
    entryPoints: { index: ENTRY },
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    splitting: false,
    minify: false,
    // The registry can load the reconcilers, but the constructs never ask it to.
    external: ["aws-cdk-lib", "constructs", "zod", "*/reconciler.ts"],
    // Stands in for infra/, which like dist/ lies just below the package's root.
    banner: { js: '"use strict";\nconst __dist = require("node:path").dirname(__dirname);' },
    define: { "import.meta.dirname": "__dist" },
  });
  await emitDeclarations(join(ROOT, "dist/cdk/types"));
}

async function emitDeclarations(outDir: string): Promise<void> {
  const { default: ts } = await import("typescript");
  const options = {
    module: ts.ModuleKind.NodeNext,
    lib: ["lib.es2023.d.ts"],
    types: [],
    strict: true,
    allowImportingTsExtensions: true,
    noCheck: true,
    declaration: true,
    emitDeclarationOnly: true,
    rootDir: ROOT,
    outDir,
  };
  const host = ts.createCompilerHost(options);
  // Only the schemas' types are inferred. Reading CDK's and the SDK's declarations would triple the time for nothing.
  host.resolveModuleNameLiterals = (names, from) =>
    names.map(({ text }) =>
      /^(\.|zod)/.test(text) ? ts.resolveModuleName(text, from, options, host) : { resolvedModule: undefined },
    );
  const emitted = new Map<string, string>();
  const program = ts.createProgram([join(ROOT, ENTRY)], options, host);
  const { diagnostics } = program.emit(undefined, (file, text) => emitted.set(resolve(file), text));
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, host));

  // Most of the source is imported only by code, and no public type leads to it.
  const declarationOf = (file: string): string => file.replace(/\.ts$/, ".d.ts");
  const needed = new Set([declarationOf(join(outDir, ENTRY))]);
  for (const file of needed) {
    const text = emitted.get(file) ?? "";
    ts.sys.writeFile(file, text);
    for (const { fileName } of ts.preProcessFile(text).importedFiles)
      if (fileName.startsWith(".")) needed.add(declarationOf(resolve(file, "..", fileName)));
  }
  // Tells a user's compiler that these describe CommonJS, whatever the package's own type.
  await writeFile(join(outDir, "package.json"), JSON.stringify({ type: "commonjs" }));
}
