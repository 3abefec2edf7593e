import { isBuiltin } from "node:module";
import { join } from "node:path";
import type { Plugin } from "esbuild";

/**
 * `import` reads every property of a module of Node's, and some of those are getters that load a great deal:
 * `node:http` brings in a WebSocket client, and `node:process` opens standard input. This leaves them unread.
 */
export const builtinsOnDemand: Plugin = {
  name: "builtins-on-demand",
  setup(build) {
    build.onResolve({ filter: /^[\w:/]+$/ }, ({ path }) =>
      isBuiltin(path) ? { path: path.replace(/^node:/, ""), namespace: "builtin" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("node:${path}");`,
    }));
  },
};

/**
 * esbuild makes a file for each set of `import()`s that share code, so a start would open dozens. If each of them
 * also imports these files, all that a start needs is shared by the same set, and becomes one file.
 */
export function oneFileAtStart(...files: string[]): Plugin {
  return {
    name: "one-file-at-start",
    setup(build) {
      const root = build.initialOptions.absWorkingDir ?? "";
      const imports = files.map((file) => `import ${JSON.stringify(join(root, file))};`);
      build.onResolve({ filter: /./ }, async ({ kind, path, resolveDir }) => {
        if (kind !== "dynamic-import" || isBuiltin(path)) return undefined;
        const target = await build.resolve(path, { kind: "import-statement", resolveDir });
        return target.errors.length > 0 || target.external ? undefined : { path: target.path, namespace: "later" };
      });
      build.onLoad({ filter: /./, namespace: "later" }, ({ path }) => ({
        contents: `${imports.join("")} export * from ${JSON.stringify(path)};`,
        resolveDir: root,
      }));
    },
  };
}

/** Has esbuild look through each function's `index.ts`, so that a command loads only the files that it uses. */
export const transparentIndexes: Plugin = {
  name: "transparent-indexes",
  setup(build) {
    build.onResolve({ filter: /\/functions\/[\w-]+\/index\.ts$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    }));
  },
};

/**
 * Kubernetes' client library only reads kubeconfigs for us. That would bring in its 700 generated files and its own
 * `fetch`, of which we call nothing.
 */
export const withoutGeneratedClient: Plugin = {
  name: "without-generated-client",
  setup(build) {
    build.onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const file = join(resolveDir, path);
      return /client-node.dist.gen./.test(file) ? { path: file, sideEffects: false } : undefined;
    });
    build.onLoad({ filter: /node_modules.node-fetch./ }, () => ({
      contents: "export class Headers {}; export default undefined;",
    }));
  },
};
