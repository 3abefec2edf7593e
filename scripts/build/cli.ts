import { bundle } from "./bundle.ts";
import { builtinsOnDemand, oneFileAtStart, transparentIndexes } from "./fast-start.ts";

/** What `analyze` needs, and most commands share. One large file loads in less time than a hundred small ones. */
const CORE = ["cli/commands/analyze.ts", "cli/local/one-command.ts", "functions/analysis/reconciler.ts"];

export async function buildCli(): Promise<void> {
  // LevelDB has a native part, so it is installed rather than bundled.
  await bundle("cli", {
    entryPoints: { podless: "cli/main.ts" },
    external: ["level"],
    plugins: [transparentIndexes, builtinsOnDemand, oneFileAtStart(...CORE)],
  });
  await buildDashboard();
}

/** For a browser, so the build fails if anything that the dashboard imports needs Node. */
function buildDashboard(): Promise<void> {
  return bundle("cli/ui", {
    entryPoints: ["cli/ui/main.tsx", "cli/ui/index.html", "cli/ui/icon.svg"],
    loader: { ".html": "copy", ".svg": "copy" },
    platform: "browser",
    target: ["chrome123", "firefox128", "safari17.5"],
    splitting: false,
    banner: {},
  });
}
